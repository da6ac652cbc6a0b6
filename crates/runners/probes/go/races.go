// A data race between two tests needs both, and fails whichever of them happens to end later. So a test that has failed
// by one runs again with the tests that ran beside it, and fails if any of them races.

package testing

import (
	"internal/race"
	"time"
)

const (
	probeRaceMessage    = "race detected during execution of test"
	probeMostCompanions = 32
)

// probeTurn says when a test has run, in generations.
type probeTurn struct {
	started uint32
	stopped uint32
	// The test that was opened before it. They are linked only under the race detector.
	earlier *probeScope
	// The next test whose verdict is put off, and this one's duration.
	nextPutOff *probeScope
	duration   time.Duration
}

// reportCompanions names the tests that have run at the same time as this one. They come back as its locator.
//
//go:norace
func (scope *probeScope) reportCompanions() {
	ids := ""
	count := 0
	for other := probe.latest; other != nil && count < probeMostCompanions; other = other.earlier {
		isRunning := !other.isEnded && !other.isPaused
		if other != scope && !other.hasRunChild && (isRunning || other.stopped > scope.started) {
			ids += other.id + "\n"
			count++
		}
	}
	if count > 0 {
		probe.events.add("0", "detail", "companions of "+scope.id, ids)
	}
}

// putOffVerdict keeps a test that has passed open until its companions have ended.
//
//go:norace
func (scope *probeScope) putOffVerdict(duration time.Duration) {
	probe.events.add(scope.word, "pause")
	scope.duration = duration
	scope.nextPutOff = probe.putOff
	probe.putOff = scope
}

// probeGiveLateVerdicts is called when all tests have ended.
//
//go:norace
func probeGiveLateVerdicts() {
	verdict := "passed"
	if race.Errors() > 0 {
		verdict = "failed"
	}
	probeLock()
	defer probeUnlock()
	for ; probe.putOff != nil; probe.putOff = probe.putOff.nextPutOff {
		if verdict == "failed" {
			probe.putOff.describe(probeRaceMessage, nil)
		}
		probe.putOff.writeVerdict(verdict, probe.putOff.duration)
	}
	probe.events.flush()
}
