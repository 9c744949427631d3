package sdk

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

// The host's tests run the SDK inside a module. These are of what also works outside one.

func TestFieldNames(t *testing.T) {
	type Embedded struct{ HTTPStatus int }
	type row struct {
		Embedded
		UserID, URLs int
		A            int `json:"by_json,omitempty"`
		B            int `weir:"by_tag" json:"other"`
		Skipped      int `weir:"-"`
	}
	var names []string
	for _, f := range codecFor[row]().layout.Fields {
		names = append(names, f.Name)
	}
	if got := strings.Join(names, " "); got != "http_status user_id urls by_json by_tag" {
		t.Error(got)
	}
}

func TestTypesThatCannotCross(t *testing.T) {
	type tree struct{ Children []tree }
	type tagged struct {
		N int `weir:",nullable"`
	}
	for want, declare := range map[string]func() *codec{
		"contains itself":             codecFor[tree],
		".V cannot cross":             codecFor[struct{ V any }],
		"nullable twice":              codecFor[Null[*int]],
		"plain keys":                  codecFor[map[Window]int],
		"only be a field of the stat": codecFor[struct{ L List[int] }],
		`has "nullable"`:              codecFor[tagged],
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %s, want %s", got, want)
				}
			}()
			declare()
		}()
	}
}

func TestCollect(t *testing.T) {
	rows, err := Collect(func(out *Out[[]int]) {
		reused := []int{1}
		out.Emit(reused)
		reused[0] = 2
		out.Emit(reused)
	})
	if err != nil || !reflect.DeepEqual(rows, [][]int{{1}, {2}}) {
		t.Errorf("got %v, %v", rows, err)
	}
	cause := errors.New("bad")
	if _, err := Collect(func(*Out[int]) { Fail(cause) }); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestAContextOutsideAModule(t *testing.T) {
	c := NewContext[struct{ Seen List[string] }]("key").At(time.UnixMilli(5))
	c.Update().Seen.Append("a")
	for _, timer := range []Timer{{At: c.Time()}, {At: c.Time()}, {At: c.Time(), Clock: true}} {
		c.SetTimer(timer)
	}
	c.DeleteTimer(Timer{At: c.Time(), Clock: true})
	if s, present := c.State(); !present || len(s.Seen.Items()) != 1 || len(c.Timers()) != 1 || c.Timers()[0].Clock {
		t.Errorf("state %v, %v; timers %v", s, present, c.Timers())
	}
}

func TestDecimalArithmetic(t *testing.T) {
	large, err := ParseDecimal("-12345678901234567890.50")
	if err != nil {
		t.Fatal(err)
	}
	tenth := NewDecimal(1, 1)
	for want, got := range map[string]Decimal{
		"-12345678901234567890.40": large.Add(tenth), "12345678901234567890.60": tenth.Sub(large), "-1234567890123456789.050": large.Mul(tenth),
	} {
		if got.Text() != want {
			t.Errorf("got %s, want %s", got.Text(), want)
		}
	}
	if tenth.Cmp(NewDecimal(100, 3)) != 0 || large.Cmp(tenth) != -1 {
		t.Error("Cmp goes by digits, not by value")
	}
	for _, text := range []string{"", "1.-5", "1e5", strings.Repeat("9", 39)} {
		if _, err := ParseDecimal(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
