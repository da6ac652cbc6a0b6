package testing

import (
	"strconv"
	"strings"
)

// probeMode says how much is reported of what the code does. Each mode has all of the one before, but for probeCover.
type probeMode int

const (
	probeVerdicts probeMode = iota
	probeCover
	probeCount
	probeSample
	probeTrace
)

// probeConfig is the job's file config. It does not change once it is read.
type probeConfig struct {
	mode  probeMode
	sites int
	// Zero for no limit.
	stepLimit      int64
	mutant         int
	flipSite       int
	flipEvaluation int64
	only           map[string]bool
	// The tests that must run for the sake of those: the ones around them, and their companions in a data race.
	needed         map[string]bool
	hasCompanions  map[string]bool
	matching       []string
	skip           map[string]bool
	stopsAtFailure bool
}

func (config *probeConfig) parse(text string) {
	modes := map[string]probeMode{"cover": probeCover, "count": probeCount, "sample": probeSample, "trace": probeTrace}
	escapes := strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n", `\r`, "\r")
	config.only = map[string]bool{}
	config.needed = map[string]bool{}
	config.hasCompanions = map[string]bool{}
	config.skip = map[string]bool{}
	for _, line := range strings.Split(text, "\n") {
		setting, fields, _ := strings.Cut(line, "\t")
		first, second, _ := strings.Cut(fields, "\t")
		switch setting {
		case "mode":
			config.mode = modes[first]
		case "sites":
			config.sites, _ = strconv.Atoi(first)
		case "steps":
			config.stepLimit, _ = strconv.ParseInt(first, 10, 64)
		case "mutant":
			config.mutant, _ = strconv.Atoi(first)
		case "flip":
			config.flipSite, _ = strconv.Atoi(first)
			config.flipEvaluation, _ = strconv.ParseInt(second, 10, 64)
		case "only", "only-group":
			config.addOnly(escapes.Replace(first), escapes.Replace(second))
		case "matching":
			config.matching = append(config.matching, escapes.Replace(first))
		case "skip":
			config.skip[escapes.Replace(first)] = true
		case "stop-at-failure":
			config.stopsAtFailure = true
		}
	}
}

// addOnly is given the ids of the test's companions, one on each line.
func (config *probeConfig) addOnly(id, companions string) {
	config.only[id] = true
	config.hasCompanions[id] = companions != ""
	for _, needed := range strings.Split(companions+id, "\n") {
		config.needed[needed] = true
		for position, letter := range needed {
			if letter == '/' {
				config.needed[needed[:position]] = true
			}
		}
	}
}

// wants says whether a test is asked for, with all that is inside it.
func (config *probeConfig) wants(id string) bool {
	for _, text := range config.matching {
		if strings.Contains(id, text) {
			return true
		}
	}
	return config.only[id] || len(config.only)+len(config.matching) == 0
}

// needs says whether a test must run for the sake of another, such as one of its subtests.
func (config *probeConfig) needs(id string) bool {
	_, name, _ := strings.Cut(id, "::")
	for _, text := range config.matching {
		if strings.HasPrefix(text, name+"/") || strings.Contains(text, "::"+name+"/") {
			return true
		}
	}
	return config.needed[id]
}
