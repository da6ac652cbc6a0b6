package testing

import (
	"strconv"
	"strings"
	"unsafe"
)

// probeID is a test's id, as short as its event will make it.
func probeID(name string) string {
	id := probe.prefix + name
	if len(id) > probeLongestField {
		return strings.ToValidUTF8(id[:probeLongestField], "")
	}
	return id
}

// probeWithoutAddresses leaves only the 0x of each address in a subtest's name, which would differ in its next run.
// Go numbers the names that become the same.
func probeWithoutAddresses(name string) string {
	if probe.group == nil || !strings.Contains(name, "0x") {
		return name
	}
	parts := strings.Split(name, "0x")
	for position := 1; position < len(parts); position++ {
		rest := strings.TrimLeft(parts[position], "0123456789abcdef")
		number, _ := strconv.ParseUint(strings.TrimSuffix(parts[position], rest), 16, 64)
		// This is how %#v prints a pointer.
		isPointer := strings.HasSuffix(parts[position-1], ")(") && strings.HasPrefix(rest, ")")
		if isPointer || probeIsInHeap(number) {
			parts[position] = rest
		}
	}
	return strings.Join(parts, "0x")
}

// probeIsInHeap says whether a number is within a few gigabytes of an object of ours. Small numbers never count.
func probeIsInHeap(number uint64) bool {
	own := uint64(uintptr(unsafe.Pointer(probe.group))) >> 32
	return own > 1 && number>>32 >= own-1 && number>>32 <= own+1
}
