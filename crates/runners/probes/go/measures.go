package testing

import "syscall"

const (
	// faultloc keeps only the last so many events of a trace.
	probeLongestTrace = 200000
	// From here on, the count of steps is reported whenever it has doubled. A child process has no other occasion.
	probeFewSteps = 256
)

// probeMeasures is what the code has done in one scope.
type probeMeasures struct {
	table *probeTable
	// With those of the scopes around it, since a limit on steps is also one on set-up.
	steps      int64
	hasReached bool
	// By site, if conditions are watched.
	conditions []probeCondition
	traced     int
	// The last events of a long trace, which are not written yet, and how many have gone into it.
	ring     []probeTraceEvent
	ringUsed int
}

// probeTable has, for each site, the number of the scope that last reported it. So it never needs clearing.
type probeTable struct {
	reporters []uint32
	next      *probeTable
}

type probeCondition struct {
	evaluations int64
	// By outcome.
	isReported [2]bool
}

type probeTraceEvent struct {
	site        int
	isCondition bool
	outcome     int64
	evaluation  int64
}

// FaultlocHit says that a statement is about to run. Inlining it would slow the compiler more than it would save.
//
//go:norace
//go:noinline
func FaultlocHit(site int) {
	if uint(site) >= uint(len(probe.seen)) || probe.seen[site] == probe.shared.generation {
		return
	}
	scope := probeCurrent()
	switch {
	case scope.isMuted:
	case probe.config.mode == probeCover:
		scope.cover(site)
	case probe.config.mode >= probeCount:
		scope.step(site)
	}
}

// FaultlocIsOn says whether a mutant is switched on.
//
//go:norace
func FaultlocIsOn(mutant int) bool {
	return mutant == probe.config.mutant && probeReach()
}

// FaultlocCondition reports a condition's outcome, and gives the one to go on with.
//
//go:norace
//go:noinline
func FaultlocCondition(site int, outcome bool) bool {
	if probe.config.mode < probeSample && site != probe.config.flipSite {
		return outcome
	}
	probeLock()
	defer probeUnlock()
	scope := probeCurrent()
	if scope.isMuted || site >= len(scope.conditions) {
		return outcome
	}
	condition := &scope.conditions[site]
	event := probeTraceEvent{site: site, isCondition: true, evaluation: condition.evaluations}
	condition.evaluations++
	if site == probe.config.flipSite && event.evaluation == probe.config.flipEvaluation {
		outcome = !outcome
		probe.events.add(scope.word, "reached")
	}
	if outcome {
		event.outcome = 1
	}
	if probe.config.mode == probeTrace {
		scope.trace(event)
	} else if probe.config.mode == probeSample && !condition.isReported[event.outcome] {
		condition.isReported[event.outcome] = true
		scope.write(event)
	}
	probe.events.flush()
	return outcome
}

// probeReach reports that the mutant has taken effect.
//
//go:norace
func probeReach() bool {
	scope := probeCurrent()
	scope.forgetEarlierTests()
	if !scope.hasReached {
		probeLock()
		scope.hasReached = true
		probe.events.add(scope.word, "reached")
		probe.events.flush()
		probeUnlock()
	}
	return true
}

//go:norace
func (scope *probeScope) cover(site int) {
	generation := probe.shared.generation
	isForAll := scope == probe.everyone || scope == probe.running && scope.next == nil
	table := scope.table
	if table == nil || table.reporters[site] != scope.number {
		probeLock()
		probe.events.addHit(scope.word, site)
		probe.events.flushOrHold()
		probeUnlock()
	}
	if table != nil {
		table.reporters[site] = scope.number
	}
	if isForAll && scope == probeCurrent() {
		probe.seen[site] = generation
	}
}

// step counts a statement. Goroutines may lose each other's counts, which a lock would cost too much to prevent.
//
//go:norace
func (scope *probeScope) step(site int) {
	scope.forgetEarlierTests()
	scope.steps++
	steps := scope.steps
	hasDoubled := steps >= probeFewSteps && steps&(steps-1) == 0
	isRunaway := probe.config.stepLimit > 0 && steps > probe.config.stepLimit
	if !hasDoubled && !isRunaway && probe.config.mode != probeTrace {
		return
	}
	probeLock()
	if probe.config.mode == probeTrace {
		scope.trace(probeTraceEvent{site: site})
	}
	if hasDoubled || isRunaway {
		probe.events.addNumbers(scope.word, "steps", steps)
	}
	if isRunaway {
		scope.writeRing()
		probe.events.add(scope.word, "runaway")
		probe.events.flush()
		syscall.Exit(1)
	}
	probe.events.flush()
	probeUnlock()
}

// forgetEarlierTests starts the scope of all running tests afresh, if those have changed.
//
//go:norace
func (scope *probeScope) forgetEarlierTests() {
	if scope == probe.everyone && scope.number != probe.shared.generation {
		scope.number = probe.shared.generation
		scope.steps = 0
		scope.hasReached = false
	}
}

// goOnFrom makes a test count on from its parent, so that a flip names one evaluation in the test and its set-up.
//
//go:norace
func (measures *probeMeasures) goOnFrom(parent *probeMeasures) {
	measures.steps = parent.steps
	for site := range parent.conditions {
		measures.conditions[site].evaluations = parent.conditions[site].evaluations
	}
}

//go:norace
func (scope *probeScope) trace(event probeTraceEvent) {
	if scope.traced < probeLongestTrace {
		scope.traced++
		scope.write(event)
		return
	}
	if scope.ring == nil {
		scope.ring = make([]probeTraceEvent, probeLongestTrace)
	}
	if scope.ringUsed == 0 {
		probe.events.add(scope.word, "cut")
	}
	scope.ring[scope.ringUsed%probeLongestTrace] = event
	scope.ringUsed++
}

//go:norace
func (scope *probeScope) writeRing() {
	if scope.ringUsed == 0 {
		return
	}
	probe.events.add(scope.word, "uncut")
	oldest := 0
	if scope.ringUsed > probeLongestTrace {
		oldest = scope.ringUsed - probeLongestTrace
	}
	for position := oldest; position < scope.ringUsed; position++ {
		scope.write(scope.ring[position%probeLongestTrace])
	}
	scope.ringUsed = 0
}

//go:norace
func (scope *probeScope) write(event probeTraceEvent) {
	if event.isCondition {
		probe.events.addNumbers(scope.word, "condition", int64(event.site), event.outcome, event.evaluation)
	} else {
		probe.events.addHit(scope.word, event.site)
	}
}

// borrowTable gives a running scope a table, so that there are only as many as tests run at once.
//
//go:norace
func (measures *probeMeasures) borrowTable() {
	if probe.config.mode != probeCover {
		return
	}
	if probe.spareTables == nil {
		probe.spareTables = &probeTable{reporters: make([]uint32, probe.config.sites)}
	}
	measures.table = probe.spareTables
	probe.spareTables = measures.table.next
}

//go:norace
func (measures *probeMeasures) returnTable() {
	if measures.table != nil {
		measures.table.next = probe.spareTables
		probe.spareTables = measures.table
		measures.table = nil
	}
}
