// One goroutine counts a pool's loans and another its returns.
package main

import "sync/atomic"

// Pool is 64 bytes, a size that the allocator aligns to a line.
type Pool struct {
	_        [gap]byte // unoptimised code checks for nil by reading the first byte
	lent     uint64
	_        [gap]byte
	returned uint64
	name     [48]byte
}

func (pool *Pool) lend() (loans uint64) {
	for ; running(); loans++ {
		atomic.AddUint64(&pool.lent, 1)
	}
	return loans
}

func takeBack(pool *Pool) (returns uint64) {
	for running() {
		returns = atomic.AddUint64(&pool.returned, 1)
	}
	return returns
}

func main() {
	pool := new(Pool)
	loans, returns := race(pool.lend, func() uint64 { return takeBack(pool) })
	require(pool.lent == loans && pool.returned == returns, "the check of the results")
}
