package testing

import (
	"internal/race"
	"sync"
	"syscall"
	"unsafe"
)

const (
	// A longer field is cut short. Its escapes may double it.
	probeLongestField = 16 << 10
	probeLongestLine  = 5 * probeLongestField
	probeBufferSize   = 128 << 10
)

// probeShared is a file that a test binary maps into its memory, so that it outlives a crash.
// faultloc's go/shared.rs reads it, and must agree with this layout.
type probeShared struct {
	// So many bytes of the buffer are whole lines of hits that have not been written yet.
	heldBytes   uint32
	openTests   uint32
	failedTests uint32
	hasPanicked uint32
	// Counts the changes in which scopes are running.
	generation uint32
	buffer     [probeBufferSize]byte
}

// mapProbeShared gives memory of this process's own if the file cannot be mapped.
func mapProbeShared(path string, protection int) *probeShared {
	access := syscall.O_RDONLY
	if protection&syscall.PROT_WRITE != 0 {
		access = syscall.O_RDWR
	}
	file, err := syscall.Open(path, access|syscall.O_CLOEXEC, 0)
	if err != nil {
		return &probeShared{generation: 1}
	}
	defer syscall.Close(file)
	memory, err := syscall.Mmap(file, 0, int(unsafe.Sizeof(probeShared{})), protection, syscall.MAP_SHARED)
	if err != nil {
		return &probeShared{generation: 1}
	}
	return (*probeShared)(unsafe.Pointer(&memory[0]))
}

var probeMutex sync.Mutex

// probeLock guards the events and the scopes, unseen by the race detector.
//
//go:norace
func probeLock() {
	race.Disable()
	probeMutex.Lock()
}

//go:norace
func probeUnlock() {
	probeMutex.Unlock()
	race.Enable()
}

// probeEvents writes to the job's file events. It never allocates, since tests may count allocations.
type probeEvents struct {
	file   int
	writer string
	buffer []byte
	length int
	// Whether hits wait in shared memory for the next other event. A write for each would cost more than most tests do.
	holdsHits bool

	// The scope of the last line, if that is a line of hits.
	hitScope string
	// Its last field starts at this offset, and stands for these sites.
	stretchOffset int
	stretchStart  int
	stretchEnd    int
}

// add adds an event whose fields are texts.
//
//go:norace
func (events *probeEvents) add(scope, name string, fields ...string) {
	events.startLine(scope, name)
	for _, field := range fields {
		events.putText(field)
	}
	events.putByte('\n')
}

// addNumbers adds an event whose fields are numbers, none of them negative.
//
//go:norace
func (events *probeEvents) addNumbers(scope, name string, numbers ...int64) {
	events.startLine(scope, name)
	for _, number := range numbers {
		events.putByte('\t')
		events.putNumber(number)
	}
	events.putByte('\n')
}

// addHit adds a site to the last line, and to its last field, if it can.
//
//go:norace
func (events *probeEvents) addHit(scope string, site int) {
	isSameLine := events.hitScope == scope && !events.isFull()
	if isSameLine && site == events.stretchEnd {
		events.length = events.stretchOffset
		events.putNumber(int64(events.stretchStart))
		events.putByte('-')
		events.putNumber(int64(site + 1))
	} else {
		if isSameLine {
			events.length--
		} else {
			events.startLine(scope, "hit")
		}
		events.putByte('\t')
		events.stretchOffset = events.length
		events.stretchStart = site
		events.putNumber(int64(site))
	}
	events.putByte('\n')
	events.hitScope = scope
	events.stretchEnd = site + 1
}

// flushOrHold follows a hit.
//
//go:norace
func (events *probeEvents) flushOrHold() {
	if events.holdsHits {
		probe.shared.heldBytes = uint32(events.length)
	} else {
		events.flush()
	}
}

//go:norace
func (events *probeEvents) flush() {
	for written := 0; written < events.length; {
		count, err := syscall.Write(events.file, events.buffer[written:events.length])
		if err == nil {
			written += count
		} else if err != syscall.EINTR {
			break
		}
	}
	if events.holdsHits {
		probe.shared.heldBytes = 0
	}
	events.length = 0
	events.hitScope = ""
}

//go:norace
func (events *probeEvents) isFull() bool {
	return events.length > len(events.buffer)-probeLongestLine
}

//go:norace
func (events *probeEvents) startLine(scope, name string) {
	if events.isFull() {
		events.flush()
	}
	events.hitScope = ""
	for position := 0; position < len(events.writer); position++ {
		events.putByte(events.writer[position])
	}
	events.putText(scope)
	events.putText(name)
}

// putText adds a field.
//
//go:norace
func (events *probeEvents) putText(text string) {
	events.putByte('\t')
	for position := 0; position < len(text) && position < probeLongestField; position++ {
		switch letter := text[position]; letter {
		case '\\':
			events.putEscape('\\')
		case '\t':
			events.putEscape('t')
		case '\n':
			events.putEscape('n')
		case '\r':
			events.putEscape('r')
		default:
			events.putByte(letter)
		}
	}
}

//go:norace
func (events *probeEvents) putEscape(letter byte) {
	events.putByte('\\')
	events.putByte(letter)
}

//go:norace
func (events *probeEvents) putNumber(number int64) {
	if number >= 10 {
		events.putNumber(number / 10)
	}
	events.putByte('0' + byte(number%10))
}

//go:norace
func (events *probeEvents) putByte(letter byte) {
	events.buffer[events.length] = letter
	events.length++
}
