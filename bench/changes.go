package main

import (
	"bufio"
	"fmt"
)

type order struct{ id, customer, amount int }

func (o *order) String() string {
	if o == nil {
		return "null"
	}
	return fmt.Sprintf(`{"id":%d,"customer":"customer-%d","amount":%d}`, o.id, o.customer, o.amount)
}

// A changeLayout writes change number i: an insert has no row before, and a delete none after.
type changeLayout func(out *bufio.Writer, i int, before, after *order)

// describe returns which of three words names the change, and the row that it is about.
func describe(before, after *order, insert, update, remove string) (string, *order) {
	switch {
	case before == nil:
		return insert, after
	case after == nil:
		return remove, before
	}
	return update, after
}

func asMaxwell(out *bufio.Writer, i int, before, after *order) {
	kind, row := describe(before, after, "insert", "update", "delete")
	fmt.Fprintf(out, `{"database":"shop","table":"orders","type":"%s","ts":%d,"xid":%d,"commit":true,"data":%v`, kind, epochMillis/1000+i/10_000, i, row)
	if kind == "update" {
		fmt.Fprintf(out, `,"old":{"amount":%d}`, before.amount)
	}
	fmt.Fprintln(out, "}")
}

func asDebezium(out *bufio.Writer, i int, before, after *order) {
	kind, _ := describe(before, after, "c", "u", "d")
	fmt.Fprintf(out, `{"before":%v,"after":%v,"source":{"connector":"mysql","ts_ms":%d,"db":"shop","table":"orders","pos":%d},"op":"%s","ts_ms":%[3]d}`+"\n",
		before, after, epochMillis+i/10, i, kind)
}

func asCanal(out *bufio.Writer, i int, before, after *order) {
	kind, row := describe(before, after, "INSERT", "UPDATE", "DELETE")
	old := "null"
	if kind == "UPDATE" {
		old = fmt.Sprintf(`[{"amount":"%d"}]`, before.amount)
	}
	fmt.Fprintf(out, `{"data":[{"id":"%d","customer":"customer-%d","amount":"%d"}],"database":"shop","es":%d,"id":%d,"isDdl":false,`+
		`"old":%s,"pkNames":["id"],"table":"orders","ts":%[4]d,"type":"%[7]s"}`+"\n", row.id, row.customer, row.amount, epochMillis+i/10, i, old, kind)
}

// orderChanges writes the changes of a table of orders: half inserts, two fifths updates and a tenth deletes.
// Every customer first gets orders that stay, so that no group passes through empty when Flink's readers
// overtake each other.
func orderChanges(write changeLayout) func(*bufio.Writer, int) error {
	return func(out *bufio.Writer, records int) error {
		const customerCount, lastingOrders = 10_000, 100_000
		random := seeded()
		customers := skewed(random, customerCount)
		var open []order
		for i := range records {
			amount := random.IntN(1000)
			switch kind := random.IntN(10); {
			case i < lastingOrders:
				write(out, i, nil, &order{i, i % customerCount, amount})
			case kind < 5 || len(open) == 0:
				open = append(open, order{i, int(customers.Uint64()), amount})
				write(out, i, nil, &open[len(open)-1])
			case kind < 9:
				o := &open[random.IntN(len(open))]
				before := *o
				o.amount = amount
				write(out, i, &before, o)
			default:
				at := random.IntN(len(open))
				write(out, i, &open[at], nil)
				open[at] = open[len(open)-1]
				open = open[:len(open)-1]
			}
		}
		return nil
	}
}
