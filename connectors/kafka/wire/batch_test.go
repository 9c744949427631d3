package wire

import (
	"bytes"
	"testing"

	"github.com/segmentio/kafka-go/compress"
	"pgregory.net/rapid"
)

func TestBatchesRoundTrip(t *testing.T) {
	field := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOfN(rapid.Byte(), 0, 200))
	rapid.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Int64Range(0, 1<<45), 1, 70).Draw(t, "times")
		key, value := field.Draw(t, "key"), field.Draw(t, "value")
		var builder Builder
		for _, time := range times {
			builder.Add(time, key, value, AppendField(AppendField(AppendHeaderCount(nil, 1), []byte("name")), value))
		}
		data, err := builder.Finish(nil, compress.Compression(rapid.IntRange(0, 4).Draw(t, "codec")))
		batch, rest, _ := CutBatch(data)
		if err != nil || batch == nil || len(rest) > 0 {
			t.Fatalf("got %v, a batch of %d bytes and %d more", err, len(batch), len(rest))
		}
		var records Records
		if err := records.Add(batch); err != nil || len(records.List) != len(times) {
			t.Fatalf("got %v and %d records", err, len(records.List))
		}
		same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
		for i, r := range records.List {
			header := []byte("none")
			err := EachHeader(records.Bytes(r.Headers, false), func(_, value []byte) { header = value })
			if err != nil || r.Offset != int64(i) || r.Time != times[i] || !same(header, value) ||
				!same(records.Bytes(r.Key, r.NullKey), key) || !same(records.Bytes(r.Value, r.NullValue), value) {
				t.Fatalf("record %d is %+v (%v)", i, r, err)
			}
		}
	})
}

// FuzzBatch checks that whatever is accepted lies within the data.
func FuzzBatch(f *testing.F) {
	var builder Builder
	for codec := range compress.Zstd + 1 {
		builder.Add(1, []byte("key"), []byte("value"), AppendField(AppendField(AppendHeaderCount(nil, 1), []byte("name")), nil))
		builder.Add(2, nil, nil, NoHeaders)
		data, _ := builder.Finish(nil, codec)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var fetched Fetched
		_ = fetched.sift(data, nil)
		for _, batch := range fetched.Batches {
			var records Records
			records.Borrow(fetched.Batches)
			if isAbortMarker(batch); records.Add(batch) != nil {
				continue
			}
			for _, r := range records.List {
				if r.Key.Start+r.Key.Len > r.Value.Start || r.Value.Start+r.Value.Len > r.Headers.Start || int(r.Headers.Start+r.Headers.Len) > len(records.Data) {
					t.Fatalf("%+v is outside of %d bytes", r, len(records.Data))
				}
				_ = EachHeader(records.Bytes(r.Headers, false), func(_, _ []byte) {})
			}
		}
	})
}
