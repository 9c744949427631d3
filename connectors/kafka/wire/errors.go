package wire

import (
	"fmt"

	"github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors/retry"
)

// codeError gives a broker's error code a short text. It unwraps to kafka.Error.
type codeError struct{ code kafka.Error }

func (e codeError) Error() string {
	return fmt.Sprintf("%s (Kafka error %d)", e.code.Title(), int(e.code))
}

func (e codeError) Unwrap() error { return e.code }

// check turns the first code that is set into an error that errors.Is matches
// with a kafka.Error, and that is transient if the same request may yet succeed.
func check(codes ...int16) error {
	var skipped error
	for _, number := range codes {
		switch code := kafka.Error(number); {
		case code == 0:
		case code == notAttempted: // Another code of the response has the cause.
			skipped = retry.Transient(codeError{code})
		case code.Temporary(), code == kafka.ConcurrentTransactions, code == kafka.ReplicaNotAvailable, code == kafka.BrokerNotAvailable:
			return retry.Transient(codeError{code})
		default:
			return codeError{code}
		}
	}
	return skipped
}

// notAttempted is OPERATION_NOT_ATTEMPTED.
const notAttempted kafka.Error = 55
