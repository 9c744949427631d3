//go:build e2e

package mysql_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

func TestMismatchesAreRefusedAtTheStart(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		for i, c := range [][2]string{
			{"(id BIGINT PRIMARY KEY, w TEXT)", "has no column `v`"},
			{"(id DATE PRIMARY KEY, v TEXT)", "is date, which does not match the job's BIGINT"},
			{"(id BIGINT PRIMARY KEY, v TEXT, w INT NOT NULL)", "is NOT NULL with no default"},
			{"(id BIGINT PRIMARY KEY, v BIGINT AS (id + 1))", "is generated"},
			{"(id BIGINT, v CHAR(9) PRIMARY KEY)", "has no primary or unique key on (`id`)"},
			{"(id BIGINT PRIMARY KEY, v TEXT) ENGINE = MyISAM", "no transactions"},
		} {
			name := fmt.Sprint("t", i)
			d.exec("CREATE TABLE " + name + " " + c[0])
			weirtest.Fails(t, newJob(t, pairs(d.options(name), 1)).open(), c[1])
		}
		weirtest.Fails(t, newJob(t, pairs(d.options("t0", "password", "wrong"), 1)).open(), "Access denied", "check username and password")
	})
}

func TestMissingPrivilegeNamesTheWayOut(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT, v TEXT)")
		user := d.user("", "INSERT ON t")
		for _, check := range []bool{true, false} {
			j := newJob(t, pairs(d.options("t", "username", user), 0))
			j.env.Check = check
			weirtest.Fails(t, j.open(), "weir_commits", "set sink.delivery-guarantee to at-least-once")
		}
		start(t, pairs(d.options("t", "username", user, "sink.delivery-guarantee", "at-least-once"), 0)).write("1|a").commit()

		j := newJob(t, pairs(d.options("t"), 0))
		j.env.Check = true
		weirtest.Must(t, j.open())
		d.expect("SHOW TABLES", "t")

		start(t, j.table)
		d.exec("GRANT SELECT, INSERT, UPDATE, DELETE ON weir_commits TO " + user)
		start(t, pairs(d.options("t", "username", user), 0)).write("2|b").commit()
		d.expect("SELECT * FROM t", "1|a", "2|b")
		weirtest.Fails(t, newJob(t, pairs(d.options("t", "username", d.user("", "SELECT ON t")), 0)).open(), "INSERT command denied")
	})
}

func TestURLTakesTheRealTablesKey(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		for i, c := range []struct {
			columns string
			want    []string
		}{
			{"UserID INT PRIMARY KEY, v TEXT", []string{"b"}},
			{"n SERIAL, UserID INT NOT NULL UNIQUE, v TEXT", []string{"b"}},
			{"n INT AUTO_INCREMENT PRIMARY KEY, UserID INT, v TEXT", []string{"a", "b"}},
		} {
			name := fmt.Sprint("t", i)
			d.exec("CREATE TABLE " + name + " (" + c.columns + ")")
			table := declare(d.options(name), 0, field("v", record.String), field("user_id", record.Int64))
			table.Module = true
			start(t, table).write("a|1", "b|1").commit()
			d.expect("SELECT v FROM "+name, c.want...)
		}
	})
}

// Every series of up to five changes to a and A, cut into two epochs at every place, ends as it would one by one.
func TestCaseBlindKeys(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		var epochs [2][]string
		var want []string
		const steps, kinds = 5, 5
		for n := range kinds * kinds * kinds * kinds * kinds * steps {
			held, row := "", ""
			for step, series := 0, n/steps; step < steps; step, series = step+1, series/kinds {
				key, epoch := fmt.Sprintf("%c%d", "aA"[series%kinds%2], n), &epochs[min(1, (step+1)/(n%steps+1))]
				switch series % kinds {
				case 0, 1:
					held, row = key, fmt.Sprint(key, "|", step)
					*epoch = append(*epoch, row)
				case 2, 3:
					if *epoch = append(*epoch, "- "+key); held == key {
						held = ""
					}
				}
			}
			if held != "" {
				want = append(want, row)
			}
		}
		slices.Sort(want)
		for _, parallelism := range []string{"1", "4"} {
			name := "t" + parallelism
			d.exec("CREATE TABLE " + name + " (k VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, v INT)")
			j := start(t, declare(d.options(name, "sink.parallelism", parallelism), 1, field("k", record.String), field("v", record.Int32)))
			j.write(epochs[0]...).commit()
			j.write(epochs[1]...).commit()
			weirtest.Same(t, slices.Sorted(slices.Values(d.rows("SELECT * FROM "+name))), want...)
		}
	})
}

// Each key comes in two spellings that the column holds equal, and the later must win. The epoch is large enough to be divided.
func TestKeysThatAreSpelledTwoWaysKeepTheirOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		exact := map[string]string{"mysql": "utf8mb4_0900_as_cs", "mariadb": "utf8mb4_uca1400_as_cs"}[d.server]
		for i, c := range []struct{ column, first, second string }{
			{"VARCHAR(9) COLLATE utf8mb4_bin", "a", "a  "},
			{"VARCHAR(9) COLLATE utf8mb4_bin", `\ `, `\`},
			{"VARCHAR(9) COLLATE " + exact, "\u00e9", "e\u0301"},
			{"ENUM('a') COLLATE utf8mb4_general_ci", "a", "A"},
			{"YEAR", "70", "1970"},
		} {
			name := fmt.Sprint("t", i)
			d.exec("CREATE TABLE " + name + " (k " + c.column + ", n INT, v TEXT, PRIMARY KEY (k, n))")
			j := start(t, declare(d.options(name, "sink.parallelism", "3"), 2, field("k", record.String), field("n", record.Int32), field("v", record.String)))
			var rows []string
			for n := range 100 {
				rows = append(rows, fmt.Sprintf("%s|%d|%03000d", c.first, n, 0), fmt.Sprintf("%s|%d|deleted", c.second, n), fmt.Sprintf("- %s|%d", c.second, n),
					fmt.Sprintf("%s|%d|last", c.first, n))
			}
			j.write(rows...).commit()
			j.expectFailed()
			d.expect("SELECT '"+name+"', v, COUNT(*) FROM "+name+" GROUP BY v", name+"|last|100")
		}
	})
}

func TestRandomChangesEqualAMap(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		for i, c := range [][2]string{{"", "1"}, {"", "4"}, {", UNIQUE (v)", "4"}} {
			name := fmt.Sprint("t", i)
			d.exec("CREATE TABLE " + name + " (a INT, b VARCHAR(9) COLLATE utf8mb4_bin, v VARCHAR(300), PRIMARY KEY (a, b)" + c[0] + ")")
			j := start(t, declare(d.options(name, "sink.parallelism", c[1]), 2, field("a", record.Int32), field("b", record.String), field("v", record.String)))
			random, want := rand.New(rand.NewPCG(1, uint64(i))), map[string]string{}
			for range 2 {
				var rows []string
				for range 2000 {
					key := fmt.Sprint(random.IntN(30), "|k", random.IntN(30))
					if random.IntN(4) == 0 {
						delete(want, key)
						rows = append(rows, "- "+key)
					} else {
						want[key] = fmt.Sprintf("%s|%0200d", key, random.Int64())
						rows = append(rows, want[key])
					}
				}
				j.write(rows[:500]...).write(rows[500:]...).commit()
				weirtest.Same(t, slices.Sorted(slices.Values(d.rows("SELECT * FROM "+name))), slices.Sorted(maps.Values(want))...)
			}
		}
	})
}

func TestSideEffectsAreKept(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT PRIMARY KEY, v TEXT, note CHAR(3) DEFAULT 'new')")
		d.exec("INSERT INTO t VALUES (1, 'a', 'old'), (2, 'a', 'old')")
		start(t, pairs(d.options("t"), 1)).write("- 1", "2|b", "1|b").commit()
		d.expect("SELECT * FROM t", "1|b|new", "2|b|old")

		d.exec("CREATE TABLE history (n SERIAL, v TEXT)")
		d.exec("CREATE TRIGGER noted AFTER UPDATE ON t FOR EACH ROW INSERT INTO history (v) VALUES (NEW.v)")
		start(t, pairs(d.options("t"), 1)).write("1|c", "2|d", "1|e").commit()
		d.expect("SELECT v FROM history ORDER BY n", "c", "d", "e")

		// MySQL does not show the trigger to this account.
		user := d.user("", "SELECT, INSERT, UPDATE, DELETE ON "+d.name+".*")
		start(t, pairs(d.options("t", "username", user, "sink.delivery-guarantee", "at-least-once"), 1)).write("1|f", "1|g").commit()
		d.expect("SELECT v FROM history ORDER BY n", "c", "d", "e", "f", "g")

		d.exec("CREATE TABLE tree (id BIGINT PRIMARY KEY, v BIGINT, FOREIGN KEY (v) REFERENCES tree (id))")
		start(t, pairs(d.options("tree"), 1)).write("1", "2|1", "1|2").commit()
		d.expect("SELECT * FROM tree ORDER BY id", "1|2", "2|1")
	})
}

// A row that the table would refuse shows whether it was sent.
func TestOnlyAnAccountThatSeesTriggersCollapses(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT PRIMARY KEY, v TEXT, CHECK (v <> 'bad'))")
		for grant, refused := range map[string][]string{
			"TRIGGER ON *.*": nil, "TRIGGER ON " + d.name + ".*": nil, "TRIGGER ON t": nil, "SELECT ON *.*": {`"v":"bad"`},
		} {
			user := d.user("", "SELECT, INSERT, UPDATE, DELETE ON t", grant)
			j := start(t, pairs(d.options("t", "username", user, "sink.delivery-guarantee", "at-least-once"), 1))
			j.write("1|bad", "1|"+grant).commit()
			j.expectFailed(refused...)
			d.expect("SELECT v FROM t", grant)
		}
	})
}

// A delete that scanned the table would wait for the row that another transaction has locked.
func TestDeletesUseTheIndex(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (a INT, b VARCHAR(9), PRIMARY KEY (a, b))")
		j := start(t, declare(d.options("t", "sink.max-retries", "0"), 2, field("a", record.Int32), field("b", record.String)))
		var rows, deletes []string
		for i := range 20000 {
			rows, deletes = append(rows, fmt.Sprint(i, "|k")), append(deletes, fmt.Sprint("- ", i, "|k"))
		}
		j.write(rows...).commit()
		other, err := d.db.BeginTx(t.Context(), nil)
		weirtest.Must(t, err)
		_, err = other.ExecContext(t.Context(), "DELETE FROM t WHERE a = 19999 AND b = 'k'")
		weirtest.Must(t, err)
		j.write(deletes[0]).commit()
		j.write(deletes[1:1000]...).commit()
		weirtest.Must(t, other.Rollback())
		d.expect("SELECT COUNT(*) FROM t", "19000")
	})
}

func TestRefusedRowsAreFailedRecords(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE parent (id INT PRIMARY KEY)")
		d.exec(`CREATE TABLE t (id TINYINT PRIMARY KEY, v VARCHAR(4) CHARACTER SET latin1 NOT NULL, f DOUBLE, e ENUM('x'), p INT,
			at TIMESTAMP NULL, j JSON, CHECK (v <> 'b''d'), FOREIGN KEY (p) REFERENCES parent (id))`)
		columns := []plan.Column{
			field("id", record.Int64), field("v", record.String), field("f", record.Float64), field("e", record.String),
			field("p", record.String), field("at", record.TimestampLTZ), field("j", record.String),
		}
		for _, guarantee := range []string{"exactly-once", "at-least-once"} {
			d.exec("DELETE FROM t")
			j := start(t, declare(d.options("t", "sink.delivery-guarantee", guarantee), 1, columns...))
			j.write("1|ok", "NULL|a", "128|a", "2|four ", "2|NULL", "2|a|NaN", "2|\xff", "2|a|1|x|1.9",
				"3|b'd", "4|😀", "5|a|1|y", "6|a|1|x|7", "7|a|1|x|NULL|1960-01-01 00:00:00", "8|a|1|x|NULL|NULL|{\\", "9|ok", "10|kept", "10|b'd").commit()
			j.expectFailed("a key cannot be NULL", "128 does not fit tinyint", "too long for varchar(4)", "does not allow NULL", "cannot store NaN", "not UTF-8", "not an integer",
				`{"id":3,"v":"b'd","f":null,"e":null,"p":null,"at":null,"j":null} the table `+"`t`"+` refused the row`,
				`"v":"😀"`, `"e":"y"`, "foreign key", `"at":"1960-01-01 00:00:00Z"`, `"j":"{\\"`, `{"id":10,`)
			d.expect("SELECT id, v FROM t", "1|ok", "9|ok", "10|kept")
		}
		d.exec("INSERT INTO parent VALUES (1), (2)")
		d.exec("UPDATE t SET p = 1")
		j := start(t, declare(d.options("parent"), 1, columns[0]))
		j.write("- 1", "- 2").commit()
		j.expectFailed("{\"id\":1} the table `parent` refused to delete the row")
		d.expect("SELECT id FROM parent", "1")

		j = start(t, declare(d.options("parent"), 0, columns[0]))
		j.write("3", "1", "4").commit()
		j.expectFailed("Duplicate entry")
		d.expect("SELECT id FROM parent", "1", "3", "4")
	})
}

func TestCollisionOnAnotherUniqueKeyOverwritesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, v VARCHAR(9) UNIQUE, n INT)")
		j := start(t, declare(d.options("t"), 1, field("id", record.Int64), field("v", record.String), field("n", record.Int32)))
		j.write("0|z|0", "0|z|1", "1|a|1", "2|a|2", "3|b|3", "3|a|4", "1|c|5", "4|a|6").commit()
		j.expectFailed("a row with another key has the same value", "Duplicate entry")
		d.expect("SELECT * FROM t ORDER BY id", "0|z|1", "1|c|5", "3|b|3", "4|a|6")
	})
}

func TestStatementsFitThePacket(t *testing.T) {
	d := newDatabase(t, "mariadb")
	d.exec("CREATE TABLE t (id BIGINT PRIMARY KEY, v LONGTEXT)")
	j := start(t, pairs(d.options("t"), 1))
	large := strings.Repeat("x", 6<<20)
	j.write("1|"+large, "2|"+large, "3|"+large+large+large, "4|"+large).commit()
	j.expectFailed("max_allowed_packet")
	d.expect("SELECT id FROM t", "1", "2", "4")
}

func TestAtLeastOnceFlushesByRowsAndByTime(t *testing.T) {
	d := newDatabase(t, "mysql")
	d.exec("CREATE TABLE t (id BIGINT, v TEXT)")
	flushing := func(rows, interval string) *job {
		return start(t, pairs(d.options("t", "sink.delivery-guarantee", "at-least-once", "sink.buffer-flush.max-rows", rows, "sink.buffer-flush.interval", interval), 0))
	}
	j := flushing("2", "0").write("1")
	d.expect("SELECT id FROM t")
	j.write("2")
	d.expect("SELECT id FROM t", "1", "2")
	flushing("100", "10ms").write("3")
	weirtest.Eventually(t, "the row is there", func() bool { return len(d.rows("SELECT id FROM t")) == 3 })
	d.expect("SHOW TABLES", "t")
}
