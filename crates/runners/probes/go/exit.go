// faultloc adds this file only where the runtime has hooks on exit, as it has from Go 1.23 on.

package testing

import "internal/runtime/exithook"

func init() {
	exithook.Add(exithook.Hook{F: probeExit, RunOnFailure: true})
}

// probeExit gives a test that calls os.Exit, or log.Fatal, the frames that led there.
//
//go:norace
func probeExit() {
	if probe.group == nil {
		return
	}
	frames := probeCallers()
	for position, frame := range frames {
		if frame.Function == "os.Exit" {
			probeLock()
			probeCurrent().describe("", frames[position+1:])
			probeUnlock()
			return
		}
	}
}
