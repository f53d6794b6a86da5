package kafkatest

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Proxy stands before the brokers, and advertises itself in their place.
type Proxy struct {
	Brokers []string

	t       *testing.T
	renamed map[string][]byte // each broker's host and port as a reply spells them, and the proxy's

	mu       sync.Mutex
	up       context.Context // ends when the brokers go down
	down     context.CancelFunc
	produces []Fate
}

// Fate is what becomes of a produce request.
type Fate int

// The fates.
const (
	Delivered Fate = iota
	ReplyLost      // the broker has stored the records
	Outage         // the brokers go down, and have not
)

func spell(address string) []byte {
	parsed, _ := netip.ParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

func newProxy(t *testing.T, brokers []string) *Proxy {
	p := &Proxy{t: t, renamed: map[string][]byte{}}
	p.Up()
	var relays sync.WaitGroup
	t.Cleanup(func() {
		p.Down()
		relays.Wait()
	})
	for _, broker := range brokers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		p.Brokers, p.renamed[string(spell(broker))] = append(p.Brokers, listener.Addr().String()), spell(listener.Addr().String())
		defer relays.Go(func() { // once renamed is whole
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				relays.Go(func() { p.relay(client, broker) })
			}
		})
	}
	return p
}

// Down ends every connection, and each new one until Up.
func (p *Proxy) Down() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down()
}

// Up ends an outage.
func (p *Proxy) Up() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.up == nil || p.up.Err() != nil {
		p.up, p.down = context.WithCancel(context.Background())
	}
}

// Plan sets the fates of the next produce requests.
func (p *Proxy) Plan(fates ...Fate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.produces = fates
}

// Planned returns how many fates no request has met.
func (p *Proxy) Planned() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.produces)
}

func readFrame(conn net.Conn) ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(conn, size[:]); err != nil {
		return nil, err
	}
	frame := append(size[:], make([]byte, binary.BigEndian.Uint32(size[:]))...)
	_, err := io.ReadFull(conn, frame[4:])
	return frame, err
}

func (p *Proxy) relay(client net.Conn, address string) {
	defer client.Close()
	p.mu.Lock()
	up := p.up
	p.mu.Unlock()
	broker, err := new(net.Dialer).DialContext(up, "tcp", address)
	if err != nil {
		return
	}
	defer broker.Close()
	defer context.AfterFunc(up, func() { _, _ = client.Close(), broker.Close() })()
	for {
		request, err := readFrame(client)
		if err != nil || up.Err() != nil { // Down does not wait for connections to close
			return
		}
		key, fate := kmsg.Key(binary.BigEndian.Uint16(request[4:])), Delivered
		if key == kmsg.Produce {
			fate = p.admit(request)
		}
		if fate == Outage {
			return
		}
		if _, err := broker.Write(request); err != nil {
			return
		}
		reply, err := readFrame(broker)
		if err != nil || fate == ReplyLost {
			return
		}
		if key == kmsg.Metadata || key == kmsg.FindCoordinator {
			for theirs, ours := range p.renamed {
				reply = bytes.ReplaceAll(reply, []byte(theirs), ours)
			}
		}
		if _, err := client.Write(reply); err != nil {
			return
		}
	}
}

// admit also fails the test unless the request asks all replicas to acknowledge it.
func (p *Proxy) admit(frame []byte) (fate Fate) {
	const versionAt, clientAt = 6, 12
	request := kmsg.ProduceRequest{Version: int16(binary.BigEndian.Uint16(frame[versionAt:]))}
	if err := request.ReadFrom(frame[clientAt+2+int(binary.BigEndian.Uint16(frame[clientAt:])):]); err != nil || request.Acks != -1 {
		p.t.Errorf("a produce request has acks=%d (error: %v), want -1", request.Acks, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.produces) > 0 {
		fate, p.produces = p.produces[0], p.produces[1:]
	}
	if fate == Outage {
		p.down()
	}
	return fate
}
