package sums

import (
	"fmt"
	"os"
	"testing"
)

func pick(scenario string, failing, passing int) int {
	if os.Getenv("SCENARIO") == scenario {
		return failing
	}
	return passing
}

func init() {
	if os.Getenv("SCENARIO") == "stuck" {
		halve(3)
	}
}

func equal(t *testing.T, got, want int) {
	t.Helper()
	if got != want {
		t.Fatalf("got %d, want %d", got, want)
	}
}

func TestInside(t *testing.T) { equal(t, clamp(5, 0, 10), 5) }
func TestBound(t *testing.T)  { equal(t, clamp(pick("wrong", 11, 10), 0, 10), 10) }
func TestGuests(t *testing.T) { equal(t, share(6, pick("throw", 1, 2)), 6) }
func TestDebt(t *testing.T)   { equal(t, settle(pick("crash", 101, 1)), 1) }
func TestSteps(t *testing.T)  { equal(t, halve(pick("hang", 3, 4)), 2) }
func TestLater(t *testing.T)  { t.Skip() }

func TestLuck(t *testing.T) {
	if _, missing := os.Stat(os.Getenv("MARK")); pick("flaky", 1, 0) == 1 && missing != nil {
		os.Create(os.Getenv("MARK"))
		equal(t, clamp(1, 0, 10), 2)
	}
}

func TestRows(t *testing.T) {
	for name, row := range map[string][2]int{"below": {-1, 0}, "a b::<c> 'd' (e)*": {pick("odd", 12, 10), 10}} {
		row := row
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			equal(t, clamp(row[0], 0, 10), row[1])
		})
	}
}

func Example_clamp() {
	fmt.Println(clamp(pick("example", 11, 10), 0, 10))
	// Output: 10
}

func FuzzClamp(f *testing.F) {
	f.Add(3)
	f.Add(pick("seed", 11, 10))
	f.Fuzz(func(t *testing.T, value int) {
		if value > 0 && clamp(value, 0, 10) == 0 {
			t.Fatal("it is at the wrong end")
		}
	})
}
