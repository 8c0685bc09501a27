// What the Go workloads share; see workload.h. Each is built with packed.go, or with twin.go.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

var clock struct {
	_    [64]byte
	over uint32
	_    [64]byte
}

func running() bool {
	return atomic.LoadUint32(&clock.over) == 0
}

func require(condition bool, what string) {
	if !condition {
		log.Fatal("failed: ", what)
	}
}

type cpuSet [128]byte

func affinity(call uintptr, set *cpuSet) {
	_, _, errno := syscall.RawSyscall(call, 0, uintptr(len(set)), uintptr(unsafe.Pointer(set)))
	require(errno == 0, "the affinity system call")
}

func pin(allowed cpuSet, number int) {
	runtime.LockOSThread()
	var chosen cpuSet
	for cpu := 0; cpu < 8*len(allowed) && number >= 0; cpu++ {
		if bit := byte(1) << (cpu % 8); allowed[cpu/8]&bit != 0 {
			chosen = cpuSet{}
			chosen[cpu/8] = bit
			number--
		}
	}
	affinity(syscall.SYS_SCHED_SETAFFINITY, &chosen)
}

// race runs the two on a CPU each, prints their rate and returns their counts of operations.
func race(first, second func() uint64) (uint64, uint64) {
	require(len(os.Args) == 2, "give the seconds to run as the one argument")
	seconds, err := strconv.ParseFloat(os.Args[1], 64)
	require(err == nil, "the argument is a number")
	var allowed cpuSet
	affinity(syscall.SYS_SCHED_GETAFFINITY, &allowed)
	start := time.Now()
	launch := func(number int, body func() uint64) chan uint64 {
		result := make(chan uint64)
		go func() {
			pin(allowed, number)
			result <- body()
		}()
		return result
	}
	results := []chan uint64{launch(0, first), launch(1, second)}
	time.Sleep(time.Duration(seconds * float64(time.Second)))
	atomic.StoreUint32(&clock.over, 1)
	a, b := <-results[0], <-results[1]
	fmt.Printf("%.4f million operations/s\n", float64(a+b)/time.Since(start).Seconds()/1e6)
	return a, b
}
