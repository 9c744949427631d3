//nolint:revive,staticcheck // ApiKey is kafka-go's name.
package wire

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// newer is version 0 of a request whose key is past the end of kafka-go's table.
type newer struct{ kmsg.Request }

type newerResponse struct{ kmsg.Response }

func (r newer) ApiKey() protocol.ApiKey         { return protocol.ApiKey(r.Key()) }
func (r newerResponse) ApiKey() protocol.ApiKey { return protocol.ApiKey(r.Key()) }

func writeRequest(w io.Writer, version int16, correlation int32, clientID string, request protocol.Message) error {
	asked, isNewer := request.(newer)
	if !isNewer {
		return protocol.WriteRequest(w, version, correlation, clientID, request)
	}
	_, err := w.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, asked.Request, correlation))
	return err
}

func readResponse(r *bufio.Reader, version int16, request protocol.Message) (protocol.Message, error) {
	asked, isNewer := request.(newer)
	if !isNewer {
		_, response, err := protocol.ReadResponse(r, request.ApiKey(), version)
		return response, err
	}
	var size uint32
	if err := binary.Read(r, bigEndian, &size); err != nil {
		return nil, err
	}
	frame, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err != nil {
		return nil, err
	}
	header, response := kbin.Reader{Src: frame}, asked.ResponseKind()
	header.Int32() // The correlation ID.
	kmsg.SkipTags(&header)
	return newerResponse{response}, response.ReadFrom(header.Src)
}
