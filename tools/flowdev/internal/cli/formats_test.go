package cli_test

import (
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"
)

func TestFormatIsObeyed(t *testing.T) {
	log := tempFile(t, "orders.log", `{"customer":"c01","item":"tea"}`)
	prices := tempFile(t, "prices.yson", "{item=tea;price=3}")
	flowdev(t, runHere(t, shop, "--input", log, "--format", "jsonl")...).ends(0).prints(firstBills[0])
	flowdev(t, runHere(t, shop, "--input", log, "--table", "prices="+prices, "--format", "jsonl")...).
		ends(0, "prices.yson is read as yson").prints(firstBills[0])

	misnamed := tempFile(t, "day=1.yson", "item\tprice", "tea\t3")
	for _, name := range []string{"prices", misnamed} {
		flowdev(t, runHere(t, shop, "--table", "prices="+misnamed, "--input", log, "--format", "json", "--format", name+"=tsv")...).
			ends(0).prints(firstBills[0])
	}
	flowdev(t, runHere(t, shop, "--format", "prizes=csv")...).ends(1, "no --input or --table has that name")
}

func TestSourcesAndTablesComeFromSpreadsheets(t *testing.T) {
	orders := tempFile(t, "orders.csv", "Orders of March;", "Customer;Item", "c01;007")
	prices := tempFile(t, "prices.csv", "ITEM,price", "007,3")
	flowdev(t, runHere(t, shop, "--input", orders, "--table", "prices="+prices)...).ends(0).prints(firstBills[0])

	accounts := tempFile(t, "account.csv", "customer,owed,opened", "c01,0,01/02/2024")
	args := []string{"--table", "account=" + accounts}
	flowdev(t, runHere(t, shop, args...)...).ends(1, `account.csv:2: column "opened"`, "--format '"+accounts+"=<date_order=dmy>csv'")
	flowdev(t, runHere(t, shop, append(args, "--format", accounts+"=<date_order=dmy>csv")...)...).ends(0).prints(firstBills...)
}

func TestDumpsComeWithTheirSchemas(t *testing.T) {
	orders := tempFile(t, "orders.json", `{"$$tablet_index":0,"$$row_index":7,"customer":"c01","item":"cafÃ©","$$timestamp":1,"$$cumulative_data_weight":9}`)
	queue := tempFile(t, "queue.json", `{"$attributes":{"strict":true},"$value":[{"name":"customer","type":"string"},{"name":"item","type":"string"}]}`)
	prices := tempFile(t, "prices.dsv", "hash=5\titem=café\tprice=3")
	table := tempFile(t, "table.yson", `<strict=%true;unique_keys=%true>[{name=hash;type=uint64;sort_order=ascending;expression="farm_hash(item)"};`,
		`{name=item;type=string;sort_order=ascending};{name=price;type=int64}]`)
	flowdev(t, runHere(t, shop, "--input", orders, "--schema", "orders="+queue, "--table", "prices="+prices, "--schema", "prices="+table)...).
		ends(0).prints(firstBills[0])
}

func TestNamesakeMayBeGzipped(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(shop)))
	check(t, os.Remove(filepath.Join(dir, "testdata", "orders.jsonl")))
	file, err := os.Create(filepath.Join(dir, "testdata", "orders.csv.gz"))
	check(t, err)
	defer file.Close()
	packer := gzip.NewWriter(file)
	_, err = packer.Write([]byte("customer,item\nc01,tea\n"))
	check(t, err)
	check(t, packer.Close())
	flowdev(t, runHere(t, dir)...).ends(0).prints(firstBills[0])
}
