package host

import "testing"

func TestRefusedRowsAreJudgedAgainstTheirOwnEpoch(t *testing.T) {
	const epoch = 3 * recentRecords
	share := newFailedShare(0.5)
	// commit returns how many refusals it took to stop the job, or zero.
	commit := func(chunk uint64, refusals int) int {
		share.done(chunk, "input", epoch)
		share.barrier()
		for i := range refusals {
			if share.refuse("step out", "too long") != nil {
				return i + 1
			}
		}
		return 0
	}
	for chunk, refusals := range []int{epoch / 2, 0, 0, epoch / 2} {
		if n := commit(uint64(chunk), refusals); n != 0 {
			t.Fatalf("epoch %d stopped the job at %d refusals of %d records", chunk, n, epoch)
		}
	}
	if n := commit(4, epoch); n != epoch/2+1 {
		t.Errorf("an epoch that is all refused stopped the job at %d refusals, want %d", n, epoch/2+1)
	}
}
