// What the package testing calls as tests are chosen, start, wait and end. Each common has a field probeScope, which
// is nil unless it is a test of this run.

package testing

import (
	"time"
	"unsafe"
)

// probeScopeOf gives the scope that holds the subtests of c. It needs the lock.
//
//go:norace
func probeScopeOf(c *common) *probeScope {
	// A root that appears while a test is running belongs to that test, which has called RunTests.
	if c.parent == nil && c.probeScope == nil && probe.shared.openTests == 0 {
		c.probeScope = probe.group
	}
	if probe.isOver || c.probeScope == nil || c.probeScope.isEnded {
		return nil
	}
	return c.probeScope
}

// probeLockTest takes the lock, and gives the scope of c if that is open.
//
//go:norace
func probeLockTest(c *common) *probeScope {
	probeLock()
	if probe.isOver || c.parent == nil || c.probeScope == nil || c.probeScope.isEnded {
		return nil
	}
	return c.probeScope
}

// probeChoose leaves out a test that -run has let through, if the job does not ask for it.
// Examples, fuzz targets and their seeds come without a parent.
//
//go:norace
func probeChoose(parent *common, name *string, isChosen *bool) {
	if probe.group == nil || !*isChosen {
		return
	}
	id := probeID(*name)
	isSkipped := probe.config.skip[id]
	isNeeded := probe.config.wants(id) || probe.config.needs(id)

	probeLock()
	defer probeUnlock()
	scope := probe.running
	if parent != nil {
		scope = probeScopeOf(parent)
	}
	if scope == nil {
		return
	}
	hasItsAnswer := probe.config.stopsAtFailure && probe.shared.failedTests > 0
	if isSkipped || hasItsAnswer {
		scope.hasSkippedChild = true
		*isChosen = false
	} else {
		*isChosen = scope.isWanted || isNeeded
	}
}

// probeStart is called on the goroutine of a test or a fuzz target, before its function.
//
//go:norace
func probeStart(c *common) {
	if probe.group == nil || c.parent == nil {
		return
	}
	id := probeID(c.name)
	probeLock()
	defer probeUnlock()
	parent := probeScopeOf(c.parent)
	if parent == nil || probeIsAlias(c) {
		c.probeScope = parent
		return
	}
	c.probeScope = parent.openTest(id)
	probeSetLabel(unsafe.Pointer(c.probeScope))
}

// probeIsAlias says whether c is only its parent once more, as synctest.Test makes one.
func probeIsAlias(c *common) bool {
	return c.name == c.parent.name
}

//go:norace
func probePause(c *common) {
	if scope := probeLockTest(c); scope != nil {
		scope.pause()
		probe.events.flush()
	}
	probeUnlock()
}

//go:norace
func probeResume(c *common) {
	if scope := probeLockTest(c); scope != nil {
		scope.resume()
		probe.events.flush()
	}
	probeUnlock()
}

// probeWait is called as a test begins to wait for its parallel subtests. It is not to blame for what happens meanwhile.
//
//go:norace
func probeWait(c *common) {
	if scope := probeLockTest(c); scope != nil && scope.openChildren > 0 {
		scope.isWaiting = true
		if scope.activeChildren == 0 {
			scope.pause()
			probe.events.flush()
		}
	}
	probeUnlock()
}

// probeEnd is called when a test, its subtests and its cleanups are over.
//
//go:norace
func probeEnd(c *common) {
	if c.parent == nil && c.probeScope != nil {
		probeGiveLateVerdicts()
	}
	if c.parent == nil || c.probeScope == nil || probeIsAlias(c) {
		return
	}
	verdict := "passed"
	if c.Failed() {
		verdict = "failed"
	} else if c.Skipped() {
		verdict = "skipped"
	}
	if scope := probeLockTest(c); scope != nil {
		scope.end(verdict, c.duration)
	}
	probeUnlock()
}

//go:norace
func probeStartExample(name string) {
	if probe.group == nil {
		return
	}
	id := probeID(name)
	probeLock()
	defer probeUnlock()
	if probe.shared.openTests == 0 && !probe.isOver {
		probe.example = probe.group.openTest(id)
	}
}

// probeEndExample is given how the example's output differs from what it should be, and what it panicked with.
//
//go:norace
func probeEndExample(difference string, isFinished bool, cause any, duration time.Duration) {
	scope := probe.example
	if scope == nil || !isFinished && cause == nil {
		return
	}
	probe.example = nil
	if cause != nil {
		scope.describePanic(cause)
		scope.endProcess(duration)
		return
	}
	probeLock()
	defer probeUnlock()
	if difference == "" {
		scope.end("passed", duration)
	} else {
		scope.describe(difference, nil)
		scope.end("failed", duration)
	}
}
