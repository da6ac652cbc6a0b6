// faultloc's probe for Go. An overlay adds these files to the standard package testing, which code in any module can
// import, and faultloc's go/testing.rs makes that package call the functions of hooks.go. They must build with Go 1.18.
//
// The race detector must not notice the probe: neither as a race, nor as an order between goroutines that hides one.
// So state that changes is touched only in functions marked go:norace, and its lock is taken with the detector off.
// Maps, append and copy tell the detector by themselves, which is why such state uses plain loops and linked lists.

package testing

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	probeJobVariable   = "FAULTLOC_JOB"
	probeOwnerVariable = "FAULTLOC_OWNER"
	// Set for a test binary that go test starts, and not for its children. It holds the package's import path.
	probePackageVariable = "FAULTLOC_GO_PACKAGE"
	// If it is set, a test's panic does not end the process.
	probeRecoverVariable = "FAULTLOC_GO_RECOVER"
)

// probe is all of the probe's state. Without a job it stays as it is here, and the probe does nothing.
var probe = struct {
	config probeConfig
	events probeEvents
	shared *probeShared

	// What the ids of this package's tests start with.
	prefix   string
	recovers bool
	// The group for init and TestMain. A child process has none, and reports no tests.
	group *probeScope
	// Stands for all running tests, where it is not known which of them a goroutine works for.
	everyone *probeScope
	// The first of the scopes that are open, not paused, and have no such scope inside them.
	running *probeScope
	example *probeScope
	// The starts of two lists, for races.go.
	latest *probeScope
	putOff *probeScope
	// The number of the latest scope.
	opened uint32
	// A panic is about to end the process.
	isOver bool

	// For each site, the generation in which it was reported for all running scopes.
	seen        []uint32
	spareTables *probeTable
}{config: probeConfig{mutant: -1, flipSite: -1}}

func init() {
	job, owner := probeFindJob()
	if job == "" {
		return
	}
	config, err := os.ReadFile(job + "/config")
	if err != nil {
		return
	}
	file, err := syscall.Open(job+"/events", syscall.O_WRONLY|syscall.O_APPEND|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	probe.config.parse(string(config))
	probe.events.file = file
	probe.seen = make([]uint32, probe.config.sites)
	probe.everyone = newProbeScope("*")

	sharedFile := job + "/shared-" + owner
	if importPath := os.Getenv(probePackageVariable); importPath != "" {
		os.Unsetenv(probePackageVariable)
		probeStartRunner(importPath, owner, sharedFile)
	} else {
		probeStartChild(owner, sharedFile)
	}
}

// probeFindJob gives the job's folder, and the word of the runner that this process is or works for.
// Tests often start a helper process with an empty environment, so its parent's is looked at too.
func probeFindJob() (job, owner string) {
	if job = os.Getenv(probeJobVariable); job != "" {
		return job, os.Getenv(probeOwnerVariable)
	}
	variables, _ := os.ReadFile("/proc/" + strconv.Itoa(os.Getppid()) + "/environ")
	for _, variable := range strings.Split(string(variables), "\x00") {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case probeJobVariable:
			job = value
		case probeOwnerVariable:
			owner = value
		}
	}
	return job, owner
}

// probeStartRunner goes on from what faultloc's stand-in has said, which has opened the group under the number 1.
func probeStartRunner(importPath, word, sharedFile string) {
	probe.shared = mapProbeShared(sharedFile, syscall.PROT_READ|syscall.PROT_WRITE)
	probe.shared.generation++
	probe.shared.openTests = 0
	probe.events.writer = word
	probe.events.buffer = probe.shared.buffer[:]
	probe.events.holdsHits = probe.config.mode == probeCover && len(probe.config.only) == 0

	probe.prefix = importPath + "::"
	probe.recovers = os.Getenv(probeRecoverVariable) != ""
	probe.opened = 1
	probe.group = newProbeScope("1")
	probe.group.number = 1
	probe.group.isWanted = probe.config.wants(probe.prefix + "TestMain")
	probe.group.startRunning()
}

// probeStartChild watches its owner's generation, so that a server which outlives a test also reports for the next.
func probeStartChild(owner, sharedFile string) {
	probe.shared = mapProbeShared(sharedFile, syscall.PROT_READ)
	process := strconv.Itoa(os.Getpid())
	probe.events.writer = process + "-" + strconv.FormatInt(time.Now().UnixNano(), 36)
	probe.events.buffer = make([]byte, probeBufferSize)
	if owner == "" {
		owner = "*"
	}
	probe.events.add("0", "process", process, "child", owner)
	probe.events.flush()
}
