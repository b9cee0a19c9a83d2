# The input is two YSON maps: the attributes of a table, and what one part of the pipeline needs of it.
# They are read into value and size by path, such as have/schema/1/name. The status is 1 if a difference matters.
{
    for (line = $0; match(line, /"([^"\\]|\\.)*"|[][{}<>=;]|[^][{}<>=;" \t\r]+/); line = substr(line, RSTART + RLENGTH)) {
        token[++tokens] = substr(line, RSTART, RLENGTH)
    }
}

END {
    who = ENVIRON["WHO"]
    parse("have")
    parse("need")
    if (position != tokens || get("have/type") == "") {
        differs("yt gave attributes that this script cannot read")
    } else if (get("need/show") != "") {
        print get("have/" get("need/show"))
    } else if (readTable() && compareKind()) {
        compareKey()
        for (n = 1; n <= size["need/columns"]; n++) compareColumn("need/columns/" n)
        if (on("need/writes")) compareWriting()
    }
    exit failed
}

function differs(text) {
    print "error: " ENVIRON["SUBJECT"] ": " text
    failed = 1
}

function doubts(text) {
    print "note: " ENVIRON["SUBJECT"] ": " text
}

# readTable sets columnOf to the path of each column, by name, and keyOf to the place of each key column.
function readTable(    i, at) {
    if (get("have/type") !~ /(^|_)table$/) {
        differs("it is a " get("have/type") ", but " who " needs a " get("need/kind"))
        return 0
    }
    for (i = 1; i <= size["have/schema"]; i++) {
        at = "have/schema/" i
        columnOf[get(at "/name")] = at
        if (get(at "/sort_order") != "") keyOf[get(at "/name")] = ++keys
    }
    return 1
}

function compareKind(    need, have) {
    need = get("need/kind")
    have = !on("have/dynamic") ? "static table" : keys ? "sorted table" : "queue"
    if (need == "consumer" || need == "producer") {
        if (have == "sorted table" && on("have/treat_as_queue_" need)) have = need
    }
    if (need != have && need != "static table") {
        differs("it is a " have ", but " who " needs a " need)
        return 0
    }
    return 1
}

# A state is found by the whole key. A sink only minds which of its own columns tell rows apart.
function compareKey(    i, name, same, have, need, plain) {
    if (!("need/key" in size)) return
    same = 1
    for (i = 1; i <= size["need/key"]; i++) {
        name = get("need/key/" i)
        need = need (i > 1 ? ", " : "") name
        if (!(name in keyOf) || on("need/exact_key") && keyOf[name] != i) same = 0
    }
    for (i = 1; i <= keys; i++) {
        have = have (i > 1 ? ", " : "") get("have/schema/" i "/name")
        if (on("need/exact_key") || get("have/schema/" i "/expression") == "") plain++
    }
    if (!same || plain != size["need/key"]) differs("its key is (" have "), but " who " needs (" need ")")
}

function compareColumn(need,    name, have, column) {
    name = get(need "/name")
    named[name] = 1
    column = "the column \"" name "\""
    if (!(name in columnOf)) {
        if (!on(need "/may_lack")) differs("it lacks " column ", which " who " needs as " show(need "/type"))
        return
    }
    have = columnOf[name]
    compareType(column, typeOf(have), need)
    if ((on("need/writes") || name in keyOf && on("need/exact_key")) && get(have "/expression") != get(need "/expression")) {
        differs(column " is " origin(have) ", but " who " needs it " origin(need))
    }
    if (on(need "/aggregated") && get(have "/aggregate") == "") differs(column " has no aggregate function, which " who " needs")
    if (on("need/deletes") && !(name in keyOf)) differs(column " is not in the key, but " who " deletes rows by it")
    if (on("need/writes") && on(have "/required")) compareNulls(column, need)
    if (!(name in keyOf)) values++
}

function compareType(column, have, need) {
    if (show(have) == show(need "/type") || listed(need "/also", kindOf(have))) return
    if (listed(need "/doubtful", kindOf(have))) {
        doubts(column " is " show(have) " and not " show(need "/type") ", so " who " works only if its values suit both")
    } else {
        differs(column " is " show(have) ", but " who " needs " show(need "/type"))
    }
}

function compareNulls(column, need) {
    if (on("need/heartbeats")) {
        differs(column " is required, but " who " leaves it null in the rows of its heartbeat")
    } else if (!on(need "/required")) {
        doubts(column " is required, so " who " fails if it writes a null there")
    }
}

# compareWriting looks at what only a writer minds. An open list of columns may not be all that it writes.
function compareWriting(    i, at, name) {
    if (get("have/tablet_state") == "frozen") differs("it is frozen, but " who " writes to it")
    if (get("have/tablet_count") != "" && get("have/tablet_count") + 0 < get("need/tablets") + 0) {
        differs("its tablet_count is " get("have/tablet_count") ", but " who " writes to " get("need/tablets") " tablets")
    }
    if (on("need/open")) return
    for (i = 1; i <= size["have/schema"]; i++) {
        at = "have/schema/" i
        name = get(at "/name")
        if (name in named || get(at "/expression") != "") continue
        if (name in keyOf) {
            differs("it has the key column \"" name "\", which " who " does not write")
        } else if (on(at "/required") && !on("need/deletes")) {
            differs("it has the required column \"" name "\", which " who " does not write")
        }
    }
    if (keys && !values && !failed && !on("need/deletes") && !on("need/exact_key")) differs(who " writes only its key columns, which no table takes")
}

function origin(column) {
    return get(column "/expression") == "" ? "not computed" : "computed as " get(column "/expression")
}

# typeOf returns the path of a column's type without its optional. A nested optional stays whole.
function typeOf(column,    at, legacy) {
    at = untagged(column "/type_v3")
    if (kindOf(at) == "") {
        legacy = get(column "/type")
        value[at] = legacy == "boolean" ? "bool" : legacy == "any" ? "yson" : legacy
    }
    return kindOf(at) == "optional" && kindOf(untagged(at "/item")) != "optional" ? untagged(at "/item") : at
}

function untagged(at) {
    while (kindOf(at) == "tagged") at = at "/item"
    return at
}

function kindOf(at) {
    return at in value ? value[at] : get(at "/type_name")
}

# show returns a type as text, such as struct<a: int64, b: optional<string>>.
function show(at,    kind, list, i, text) {
    at = untagged(at)
    kind = kindOf(at)
    if (kind == "decimal") return kind "(" get(at "/precision") ", " get(at "/scale") ")"
    if (kind == "optional" || kind == "list") return kind "<" show(at "/item") ">"
    if (kind == "dict") return kind "<" show(at "/key") ", " show(at "/value") ">"
    if (kind != "struct" && kind != "tuple" && kind != "variant") return kind
    list = (at "/members") in size ? at "/members" : at "/elements"
    for (i = 1; i <= size[list]; i++) {
        text = text (i > 1 ? ", " : "") (list ~ /members$/ ? get(list "/" i "/name") ": " : "") show(list "/" i "/type")
    }
    return kind "<" text ">"
}

function get(at) {
    return at in value ? value[at] : ""
}

function on(at) {
    return get(at) == "%true"
}

function listed(list, text,    i) {
    for (i = 1; (list "/" i) in value; i++) {
        if (value[list "/" i] == text) return 1
    }
    return 0
}

function parse(at,    first) {
    first = token[++position]
    if (first == "<") {
        parsePairs(at "/@", ">")
        first = token[++position]
    }
    if (first == "{") {
        parsePairs(at, "}")
    } else if (first == "[") {
        size[at] = 0
        while (more("]")) parse(at "/" (++size[at]))
    } else {
        value[at] = unquote(first)
    }
}

function parsePairs(at, closer,    key) {
    while (more(closer)) {
        key = unquote(token[++position])
        position++
        parse(at "/" key)
    }
}

function more(closer) {
    if (token[position + 1] == ";") position++
    if (position < tokens && token[position + 1] != closer) return 1
    position++
    return 0
}

# unquote undoes the escapes of a string, so that two spellings of one name are equal.
function unquote(text,    result, escape) {
    if (text !~ /^"/) return text
    text = substr(text, 2, length(text) - 2)
    while (match(text, /\\(x[0-9A-Fa-f][0-9A-Fa-f]|[0-3][0-7][0-7]|[0-7][0-7]|.)/)) {
        escape = substr(text, RSTART + 1, RLENGTH - 1)
        result = result substr(text, 1, RSTART - 1)
        text = substr(text, RSTART + RLENGTH)
        result = result unescape(escape)
    }
    return result text
}

# Control characters and the backslash keep one spelling with a backslash, which is safe to print.
function unescape(escape,    code) {
    if (escape ~ /^x./) code = number(substr(escape, 2), 16)
    else if (escape ~ /^[0-7]/) code = number(escape, 8)
    else if (index("abtnvfr", escape)) code = 6 + index("abtnvfr", escape)
    else if (escape == "\\") code = 92
    else return escape
    return code == 92 ? "\\\\" : code < 32 || code == 127 ? sprintf("\\x%02X", code) : sprintf("%c", code)
}

function number(digits, base,    i, n) {
    for (i = 1; i <= length(digits); i++) n = n * base + index("0123456789abcdef", tolower(substr(digits, i, 1))) - 1
    return n
}
