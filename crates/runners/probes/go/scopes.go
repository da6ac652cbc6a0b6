package testing

import (
	"internal/race"
	"strconv"
	"time"
	"unsafe"
)

// A goroutine's profiler label passes to the goroutines that it starts, so it tells which test they work for.

//go:linkname probeSetLabel runtime/pprof.runtime_setProfLabel
func probeSetLabel(label unsafe.Pointer)

//go:linkname probeLabel runtime/pprof.runtime_getProfLabel
func probeLabel() unsafe.Pointer

// probeScope is a test, or the package's group. Its methods need the lock.
type probeScope struct {
	// A scope is its goroutines' label. With these zeros first, a profiler takes it for an empty set of labels.
	_ [8]uintptr

	number uint32
	// The number as events give it.
	word   string
	id     string
	parent *probeScope
	// The next in the list of running scopes.
	next *probeScope

	// It is asked for. Otherwise it runs only for the sake of another test.
	isWanted bool
	isPaused bool
	// Its function has returned, and its parallel subtests have their turn.
	isWaiting bool
	isEnded   bool
	// Subtests that have not ended, and those of them that are not paused.
	openChildren    int
	activeChildren  int
	hasRunChild     bool
	hasSkippedChild bool

	lastLog       string
	hasOwnFailure bool
	// It is putting a failure into words, so what it runs is not reported.
	isMuted bool

	probeMeasures
	probeTurn
}

func newProbeScope(word string) *probeScope {
	scope := &probeScope{word: word}
	if probe.config.mode >= probeSample || probe.config.flipSite >= 0 {
		scope.conditions = make([]probeCondition, probe.config.sites)
	}
	return scope
}

// probeCurrent is the scope that this goroutine works for. It needs no lock, since a stale answer does no harm.
//
//go:norace
func probeCurrent() *probeScope {
	first := probe.running
	if first != nil && first.next == nil {
		return first
	}
	label := probeLabel()
	for scope := first; scope != nil; scope = scope.next {
		if unsafe.Pointer(scope) == label {
			return scope
		}
	}
	return probe.everyone
}

// openTest starts a test inside this scope.
//
//go:norace
func (scope *probeScope) openTest(id string) *probeScope {
	scope.resume()
	probe.opened++
	test := newProbeScope(strconv.Itoa(int(probe.opened)))
	test.number = probe.opened
	test.id = id
	test.parent = scope
	test.isWanted = scope.isWanted || probe.config.wants(id)
	test.goOnFrom(&scope.probeMeasures)
	if race.Enabled {
		test.earlier = probe.latest
		probe.latest = test
	}
	scope.openChildren++
	scope.hasRunChild = true
	probe.shared.openTests++
	test.activate()
	probe.events.add(test.word, "test", scope.word, id)
	probe.events.flush()
	return test
}

// end closes a test with Go's verdict.
//
//go:norace
func (scope *probeScope) end(verdict string, duration time.Duration) {
	if verdict == "failed" {
		probe.shared.failedTests++
	}
	// A test whose subtests have all run before must not be taken for one that has none.
	hasNothingLeft := scope.hasSkippedChild && !scope.hasRunChild
	if !scope.hasOwnFailure && (!scope.isWanted || hasNothingLeft) {
		verdict = "unwanted"
	}
	scope.writeRing()
	if scope.steps > 0 {
		probe.events.addNumbers(scope.word, "steps", scope.steps)
	}
	if verdict == "passed" && probe.config.hasCompanions[scope.id] {
		scope.putOffVerdict(duration)
	} else {
		scope.writeVerdict(verdict, duration)
	}
	scope.isEnded = true
	scope.conditions = nil
	scope.parent.openChildren--
	if !scope.isPaused {
		scope.deactivate()
	}
	scope.stopped = probe.shared.generation
	probe.events.flush()
	probe.shared.openTests--
}

//go:norace
func (scope *probeScope) writeVerdict(verdict string, duration time.Duration) {
	probe.events.add(scope.word, "end", verdict, strconv.FormatInt(int64(duration), 10)+"e-9")
}

//go:norace
func (scope *probeScope) pause() {
	if !scope.isPaused {
		scope.isPaused = true
		probe.events.add(scope.word, "pause")
		scope.deactivate()
	}
}

//go:norace
func (scope *probeScope) resume() {
	if scope.isPaused {
		scope.parent.resume()
		scope.isPaused = false
		probe.events.add(scope.word, "resume")
		scope.activate()
	}
}

// activate makes a test run in its parent's place.
//
//go:norace
func (scope *probeScope) activate() {
	scope.parent.activeChildren++
	scope.parent.stopRunning()
	scope.startRunning()
	scope.started = probe.shared.generation
}

// deactivate lets a test's parent run again, unless that only waits for other subtests.
//
//go:norace
func (scope *probeScope) deactivate() {
	scope.stopRunning()
	parent := scope.parent
	parent.activeChildren--
	if parent.activeChildren > 0 || parent.isPaused || parent.isEnded {
		return
	}
	if parent.isWaiting && parent.openChildren > 0 {
		parent.pause()
	} else {
		parent.startRunning()
	}
}

//go:norace
func (scope *probeScope) startRunning() {
	scope.borrowTable()
	scope.next = probe.running
	probe.running = scope
	probe.shared.generation++
}

//go:norace
func (scope *probeScope) stopRunning() {
	for link := &probe.running; *link != nil; link = &(*link).next {
		if *link == scope {
			*link = scope.next
			scope.writeRing()
			scope.returnTable()
			probe.shared.generation++
			return
		}
	}
}
