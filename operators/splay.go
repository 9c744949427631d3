package operators

// A key's sessions form a splay tree, ordered by their ends. The session that took the last row is at the root, which
// makes rows in order cheap, and a key with a million sessions that come in any order still takes logarithmic time.
type forest struct{ pool }

// child returns the link to a session's earlier (0) or later (1) sessions.
func (f *forest) child(id uint32, side int) *uint32 {
	return &reinterpret[uint32](f.entry(id)[sessionChildren:][:1])[side]
}

func (f *forest) startOf(id uint32) int64 { return int64(f.entry(id)[sessionStart]) }
func (f *forest) endOf(id uint32) int64   { return int64(f.entry(id)[sessionEnd]) }

// splay brings the session with an end to the root, or else one of its neighbours, and returns the root.
func (f *forest) splay(root uint32, end int64) uint32 {
	if root == 0 {
		return 0
	}
	// The sessions that have been passed, on either side, and where the next one goes.
	var passed [2]uint32
	hooks := [2]*uint32{&passed[0], &passed[1]}
	sideOf := func(id uint32) int {
		if end > f.endOf(id) {
			return 1
		}
		return 0
	}
	for f.endOf(root) != end {
		side := sideOf(root)
		next := *f.child(root, side)
		if next != 0 && f.endOf(next) != end && sideOf(next) == side {
			*f.child(root, side), *f.child(next, 1-side) = *f.child(next, 1-side), root
			root, next = next, *f.child(next, side)
		}
		if next == 0 {
			break
		}
		*hooks[1-side] = root
		hooks[1-side], root = f.child(root, side), next
	}
	*hooks[0], *hooks[1] = *f.child(root, 0), *f.child(root, 1)
	*f.child(root, 0), *f.child(root, 1) = passed[0], passed[1]
	return root
}

// ceiling returns the first session that ends at or after a time, or 0.
func (f *forest) ceiling(root *uint32, end int64) uint32 {
	if *root = f.splay(*root, end); *root == 0 || f.endOf(*root) >= end {
		return *root
	}
	next := f.child(*root, 1)
	*next = f.splay(*next, end)
	return *next
}

func (f *forest) link(root *uint32, id uint32) {
	*f.child(id, 0), *f.child(id, 1) = 0, 0
	if near := f.splay(*root, f.endOf(id)); near != 0 {
		side := 0
		if f.endOf(near) > f.endOf(id) {
			side = 1
		}
		*f.child(id, side), *f.child(id, 1-side) = near, *f.child(near, 1-side)
		*f.child(near, 1-side) = 0
	}
	*root = id
}

func (f *forest) unlink(root *uint32, id uint32) {
	f.splay(*root, f.endOf(id))
	if *root = f.splay(*f.child(id, 0), f.endOf(id)); *root == 0 {
		*root = *f.child(id, 1)
	} else {
		*f.child(*root, 1) = *f.child(id, 1)
	}
}
