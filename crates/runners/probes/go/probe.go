// Package faultlocprobe is what rewritten Go code calls. Without a log to write to, it does nothing.
package faultlocprobe

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
)

const (
	cover = 1
	trace = 3
	// Past this many statements, a trace is no longer written.
	longestTrace = 2000000
)

var (
	lock                             sync.Mutex
	log                              *os.File
	mode, flip, flipAt, limit, steps int64
	mutant                           int64 = -1
	reached                          bool
	seen                             = make([]byte, sites)
	evaluations                      = map[int64]int64{}
	wanted                           []string
	prefix                           = os.Getenv("FAULTLOC_PREFIX")
	escapes                          = strings.NewReplacer("\n", "\x01", "\t", "\x02")
	// Other packages' variables may be set before any init function runs.
	_ = open()
)

func open() bool {
	folder := os.Getenv("FAULTLOC_LOG")
	if folder == "" {
		return false
	}
	fmt.Sscan(os.Getenv("FAULTLOC_ORDERS"), &mode, &flip, &flipAt, &limit, &mutant)
	list, _ := os.ReadFile(folder + "/tests")
	wanted = strings.FieldsFunc(string(list), func(letter rune) bool { return letter == '\n' })
	log, _ = os.Create(folder + "/log-" + strconv.Itoa(os.Getpid()))
	return true
}

func write(fields ...string) {
	for at, field := range fields {
		fields[at] = escapes.Replace(field)
	}
	log.WriteString(strings.Join(fields, "\t") + "\n")
}

// H says that a statement is about to run.
//
//go:norace
func H(site int) {
	if seen[site] == 0 && log != nil {
		hit(site)
	}
}

//go:norace
func hit(site int) {
	if mode == cover {
		seen[site] = 1
	} else if steps++; steps&(steps-1) == 0 {
		write("N", strconv.FormatInt(steps, 10))
	}
	if mode == cover || mode == trace && steps < longestTrace {
		log.WriteString(strconv.Itoa(site) + "\n")
	}
	if steps > limit {
		write("X")
		os.Exit(1)
	}
}

// M says whether a mutant is switched on.
//
//go:norace
func M(position int64) bool {
	if position == mutant && !reached {
		reached = true
		write("R")
	}
	return position == mutant
}

// C reports a condition's outcome, and gives the one to go on with.
func C(site int64, outcome bool) bool {
	if mode <= cover && site != flip || log == nil {
		return outcome
	}
	lock.Lock()
	defer lock.Unlock()
	evaluation, digit := evaluations[site], byte(0)
	evaluations[site]++
	if site == flip && evaluation == flipAt {
		outcome = !outcome
		write("R")
	}
	if outcome {
		digit = 1
	}
	if mode == trace && steps < longestTrace || mode > cover && seen[site]>>digit&1 == 0 {
		seen[site] |= 1 << digit
		write("C", fmt.Sprint(site), fmt.Sprint(digit), fmt.Sprint(evaluation))
	}
	return outcome
}

// Test is the part of testing.T that is needed here.
type Test interface {
	Name() string
	Failed() bool
	Skipped() bool
	SkipNow()
	Errorf(format string, arguments ...interface{})
}

//go:norace
func reset() {
	for site := range seen {
		seen[site] = 0
	}
	steps, reached, evaluations = 0, false, map[int64]int64{}
}

// start begins a test, if it is wanted.
func start(name string) bool {
	id, isListed, isWanted := prefix+name, false, false
	for _, entry := range wanted {
		if entry == "-"+id {
			return false
		}
		isListed = isListed || entry[0] == '+'
		isWanted = isWanted || strings.HasPrefix(entry+"/", "+"+id+"/") || strings.HasPrefix("+"+id, entry+"/")
	}
	if isListed && !isWanted {
		return false
	}
	reset()
	write("S", id)
	return true
}

// Enter starts a test, or skips it if it is not wanted.
func Enter(test Test) Test {
	if !start(test.Name()) {
		test.SkipNow()
	}
	return test
}

// EnterExample says whether an example is to run. Go cannot skip one, so the others fail with words that are ignored.
func EnterExample(name string) bool {
	isWanted := start(name)
	if !isWanted {
		fmt.Println("left out by faultloc")
	}
	return isWanted
}

// LeaveExample ends an example. Only Go's own output tells whether it printed what it should.
func LeaveExample() {
	if cause := recover(); cause != nil {
		write("E", "failed", describe(cause))
	} else {
		write("E", "passed")
	}
	reset()
}

func describe(cause interface{}) string {
	return fmt.Sprintf("panic: %v\n\n%s", cause, debug.Stack())
}

// Leave ends a test. A panic fails only this one, so that the others still run.
func Leave(test Test) {
	verdict, text := "passed", ""
	if cause := recover(); cause != nil {
		text = describe(cause)
		test.Errorf("panic: %v", cause)
	}
	if test.Failed() {
		verdict = "failed"
	} else if test.Skipped() {
		verdict = "skipped"
	}
	write("E", verdict, text)
	reset()
}
