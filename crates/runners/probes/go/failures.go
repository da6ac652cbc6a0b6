// What the package testing calls as a test fails.

package testing

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const probeMostFrames = 300

// probeMute is called before Error and its like format their arguments, which may run the project's String methods.
//
//go:norace
func probeMute(c *common) {
	if c.probeScope != nil && c.parent != nil {
		c.probeScope.isMuted = true
	}
}

// probeLog keeps a message, in case a failure follows it.
//
//go:norace
func probeLog(c *common, message string) {
	if c.probeScope == nil {
		return
	}
	if scope := probeLockTest(c); scope != nil {
		scope.isMuted = false
		scope.lastLog = message
	}
	probeUnlock()
}

// probeFail describes a test's first failure, unless it is a subtest's.
//
//go:norace
func probeFail(c *common) {
	if c.probeScope == nil || c.parent == nil || c.probeScope.hasOwnFailure {
		return
	}
	// This function, then Fail, then its callers.
	frames := probeCallers()
	if len(frames) > 2 && frames[2].Function == frames[1].Function {
		return
	}
	own := 0
	for own < len(frames) && strings.HasPrefix(frames[own].Function, "testing.") {
		own++
	}
	if own < len(frames) {
		c.mu.Lock()
		place := c.frameSkip(own)
		c.mu.Unlock()
		frames = probeFramesFrom(place, frames)
	}

	if scope := probeLockTest(c); scope != nil {
		message := scope.lastLog
		if message == "" {
			message = "The test failed"
		}
		if message == probeRaceMessage {
			scope.reportCompanions()
			// They only show where Go has looked for races.
			frames = nil
		}
		scope.describe(message, frames)
	}
	probeUnlock()
}

// probeFramesFrom leaves out the frames of helpers, which are those before the place that Go would report.
func probeFramesFrom(place runtime.Frame, frames []runtime.Frame) []runtime.Frame {
	for position, frame := range frames {
		if frame.Function == place.Function && frame.Line == place.Line {
			return frames[position:]
		}
	}
	return []runtime.Frame{place}
}

// probePanic is given what a test has panicked with, if anything. Go ends the process with what it gives back.
//
//go:norace
func probePanic(c *common, cause any) any {
	if cause == nil {
		return nil
	}
	scope := probeLockTest(c)
	probeUnlock()
	if scope == nil {
		return cause
	}
	scope.describePanic(cause)
	if !probe.recovers {
		scope.endProcess(0)
		return cause
	}
	c.Fail()
	c.mu.Lock()
	c.finished = true
	c.mu.Unlock()
	return nil
}

// describePanic must be called before the stack has unwound.
//
//go:norace
func (scope *probeScope) describePanic(cause any) {
	scope.isMuted = true
	message := fmt.Sprintf("panic: %v", cause)
	scope.isMuted = false
	frames := probeCallers()
	probeLock()
	scope.describe(message, frames)
	probeUnlock()
}

// endProcess fails a test whose panic is about to end the process. The other tests get no verdict, so they run again.
//
//go:norace
func (scope *probeScope) endProcess(duration time.Duration) {
	probeLock()
	defer probeUnlock()
	if probe.isOver {
		return
	}
	scope.end("failed", duration)
	for probe.running != nil && probe.running != probe.group {
		other := probe.running
		other.end("unwanted", 0)
	}
	probe.isOver = true
	probe.shared.hasPanicked = 1
}

// describe needs the lock. Only the first failure counts, since it is the cause of later ones.
//
//go:norace
func (scope *probeScope) describe(message string, frames []runtime.Frame) {
	if scope.hasOwnFailure {
		return
	}
	scope.hasOwnFailure = true
	if message != "" {
		probe.events.add(scope.word, "error", message)
	}
	for _, frame := range frames {
		if !strings.HasPrefix(frame.Function, "testing.") && !strings.HasPrefix(frame.Function, "runtime.") {
			probe.events.add(scope.word, "frame", frame.File, strconv.Itoa(frame.Line), frame.Function)
		}
	}
	probe.events.flush()
}

// probeCallers gives the stack from its caller outwards.
func probeCallers() []runtime.Frame {
	counters := make([]uintptr, probeMostFrames)
	callers := runtime.CallersFrames(counters[:runtime.Callers(2, counters)])
	var frames []runtime.Frame
	for more := true; more; {
		var frame runtime.Frame
		frame, more = callers.Next()
		frames = append(frames, frame)
	}
	return frames
}
