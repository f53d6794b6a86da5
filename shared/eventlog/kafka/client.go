package kafka

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/shared/certs"
	"github.com/millrace/millrace/shared/config"
)

const (
	clientID     = "millrace"
	callPatience = 10 * time.Second
	anyBroker    = -1
)

// client talks to the brokers of one topic.
type client struct {
	*kafkago.Client
	transport *kafkago.Transport
	topic     string
}

// newClient returns a client whose background work ends with life.
func newClient(life context.Context, c config.Kafka, topic string) (*client, error) {
	tlsConfig, err := newTLS(c.TLS)
	if err != nil {
		return nil, fmt.Errorf("cannot set up TLS for Kafka: %w", err)
	}
	mechanism, err := newSASL(c.SASL)
	if err != nil {
		return nil, fmt.Errorf("cannot set up SASL for Kafka: %w", err)
	}
	transport := &kafkago.Transport{
		Context: life, ClientID: clientID, TLS: tlsConfig, SASL: mechanism, MetadataTopics: []string{topic}, MetadataTTL: 2 * time.Second,
	}
	return &client{Client: &kafkago.Client{Addr: kafkago.TCP(c.Brokers...), Transport: transport, Timeout: callPatience}, transport: transport, topic: topic}, nil
}

func newTLS(c *config.TLS) (*tls.Config, error) {
	if c == nil {
		return nil, nil
	}
	return certs.Client(*c)
}

func newSASL(c *config.SASL) (sasl.Mechanism, error) {
	switch {
	case c == nil:
		return nil, nil
	case c.Mechanism == "plain":
		return plain.Mechanism{Username: c.Username, Password: c.Password}, nil
	}
	algorithm := scram.SHA256
	if c.Mechanism == "scram-sha-512" {
		algorithm = scram.SHA512
	}
	mechanism, err := scram.Mechanism(algorithm, c.Username, c.Password)
	if err != nil {
		return nil, errors.New("the username or password has characters that SCRAM forbids") // err quotes the password
	}
	return mechanism, nil
}

// explain names the topic and the brokers, and the likely cause of a bare EOF.
func (c *client) explain(action string, err error) error {
	hint := ""
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		hint = " (the broker hung up: it is stopping, kafka.tls or kafka.sasl does not match its listener, or it is older than Kafka 3.1)"
	}
	return fmt.Errorf("cannot %s the Kafka topic %s at %s: %w%s", action, c.topic, strings.TrimSpace(c.Addr.String()), err, hint)
}

// codeError returns the error that a reply's code stands for, or nil.
func codeError(code int16) error {
	if code == 0 {
		return nil
	}
	return kafkago.Error(code)
}

// call sends a request over kafka-go's connections. It must be safe to repeat, as a read or a stamped write is:
// the pool learns that a broker has closed a connection only by using it, so one that breaks is tried again.
func call[R kmsg.Response](ctx context.Context, c *client, broker int32, request kmsg.Request) (reply R, err error) {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	const mostIdle = 16
	for tries := 0; ; tries++ {
		message, err := c.transport.RoundTrip(ctx, c.Addr, &exchange{broker: broker, request: request})
		if err == nil {
			return message.(*exchange).reply.(R), nil
		}
		if tries == mostIdle || !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) && !errors.Is(err, syscall.EPIPE) {
			return reply, err
		}
	}
}

// exchange is a request and its reply, in the form that kafka-go's transport routes.
type exchange struct {
	broker  int32
	request kmsg.Request
	reply   kmsg.Response
}

func (e *exchange) ApiKey() protocol.ApiKey { return protocol.ApiKey(e.request.Key()) } //nolint:revive // kafka-go's name

func (e *exchange) Broker(protocol.Cluster) (protocol.Broker, error) {
	return protocol.Broker{ID: e.broker}, nil
}

func (e *exchange) Required(map[protocol.ApiKey]int16) bool { return true }

func (e *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	const correlation, largestReply = 0, 256 << 20 // one request is in flight on a connection
	if _, err := conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, e.request, correlation)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size < 5 || size > largestReply {
		return nil, fmt.Errorf("the reply claims %d bytes", size)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(conn, data); err != nil {
		return nil, err
	}
	if binary.BigEndian.Uint32(data) != correlation || e.request.IsFlexible() && data[4] != 0 {
		return nil, errors.New("the reply has an unexpected header")
	}
	if data = data[4:]; e.request.IsFlexible() {
		data = data[1:]
	}
	e.reply = e.request.ResponseKind()
	return e, e.reply.ReadFrom(data)
}
