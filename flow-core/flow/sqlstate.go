package flow

import (
	sqldriver "database/sql/driver"
	"reflect"
	"slices"
)

// blamelessStates are the SQLSTATEs, or their starts, for which no message is to blame.
var blamelessStates = []string{
	// A connection, a rolled back transaction, resources, a shutdown or a cancelled query, a lock, a standby.
	"08", "40", "53", "57", "55P03", "25006",
	// A refused login, and a missing database, schema, privilege, table or column. Every message would fail alike.
	"28", "3D000", "3F000", "42501", "42P01", "42703",
	// How MySQL spells a missing table or column, a statement that was killed, and a lack of memory.
	"42S02", "42S22", "70100", "HY001",
}

// blamelessNumbers are such errors of MySQL and MariaDB, whose SQLSTATEs are too general to tell.
var blamelessNumbers = []uint64{
	1021, 1114, // a full disk or table
	1044, 1049, 1142, 1143, 1227, // a missing privilege or database
	1203, 1226, // a user's limits
	1205, 3024, 3572, // a wait for a lock, or a statement's time limit
	1290, 1836, // a server that is read-only
}

// isDatabaseFailure judges one error of a chain.
//
//nolint:errorlint // IsTemporary walks the chain.
func isDatabaseFailure(err error) bool {
	if e, ok := err.(interface{ SQLState() string }); ok {
		return startsWithAny(e.SQLState(), blamelessStates...)
	}
	if number, state, ok := mySQLCodes(err); ok {
		return slices.Contains(blamelessNumbers, number) || startsWithAny(state, blamelessStates...)
	}
	return err == sqldriver.ErrBadConn || err.Error() == "invalid connection" // as MySQL's driver has it
}

// mySQLCodes reads the fields of that driver's error, because this module cannot import the type.
func mySQLCodes(err error) (number uint64, state string, ok bool) {
	value := reflect.Indirect(reflect.ValueOf(err))
	if value.Kind() != reflect.Struct || value.Type().Name() != "MySQLError" {
		return 0, "", false
	}
	numberField, stateField := value.FieldByName("Number"), value.FieldByName("SQLState")
	if !numberField.CanUint() || !stateField.IsValid() {
		return 0, "", false
	}
	letters, ok := reflect.TypeAssert[[5]byte](stateField)
	return numberField.Uint(), string(letters[:]), ok
}
