package alerts

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	mail "github.com/wneessen/go-mail"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/retry"
)

const (
	sendLimit    = 10 * time.Second
	firstBackoff = 250 * time.Millisecond
	lastBackoff  = 5 * time.Minute
	// giveUpAfter keeps one message that a target refuses from holding up the rest for ever.
	giveUpAfter = 24 * time.Hour
)

// deliver sends a target its messages, in order, until ctx ends.
func (w *watch) deliver(ctx context.Context, target config.Target) {
	for backoff := firstBackoff; ; {
		l, ok := w.nextLetter(ctx, target.Name)
		if !ok {
			return
		}
		err := w.send(ctx, target, l.Change)
		w.noteDelivery(target.Name, err)
		if err != nil && time.Since(l.At) < giveUpAfter {
			w.logger.Warn("cannot deliver an alert", "to", target.Name, "error", err, "retry_in", backoff)
			retry.Sleep(ctx, backoff)
			backoff = min(2*backoff, lastBackoff)
			continue
		} else if err != nil {
			w.logger.Error("cannot deliver an alert within a day, so it is dropped", "to", target.Name, "id", l.ID, "error", err)
		}
		backoff = firstBackoff
		_ = retry.Until(ctx, w.logger, "record a delivery", func() error { // it fails only when ctx ends
			return w.update(ctx, func(s *state) (bool, error) {
				s.Outbox = slices.DeleteFunc(slices.Clone(s.Outbox), func(other letter) bool { return other.ID == l.ID && other.Target == l.Target })
				return true, nil
			})
		})
	}
}

func (w *watch) nextLetter(ctx context.Context, target string) (letter, bool) {
	for ctx.Err() == nil {
		changed := w.changed.Next()
		w.mu.Lock()
		outbox := w.state.Outbox
		w.mu.Unlock()
		if at := slices.IndexFunc(outbox, func(l letter) bool { return l.Target == target }); at >= 0 {
			return outbox[at], true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return letter{}, false
}

func (w *watch) noteDelivery(target string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.undeliverable, target); err != nil {
		w.undeliverable[target] = target + ": " + err.Error()
	}
}

// message is the body of a webhook.
type message struct {
	Change
	Dataset     string `json:"dataset"`
	Condition   string `json:"condition"`
	Description string `json:"description,omitempty"`
}

func (w *watch) send(ctx context.Context, target config.Target, c Change) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendLimit) // a stop must not leave it unknown whether it arrived
	defer cancel()
	m := message{Change: c, Dataset: w.Dataset, Condition: w.check.condition(), Description: w.Description}
	if target.Webhook != "" {
		return post(ctx, target, m)
	}
	return email(ctx, target, m)
}

// post signs as https://www.standardwebhooks.com specifies.
func post(ctx context.Context, target config.Target, m message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.Webhook, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's URL cannot be used")
	}
	timestamp, signature := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, []byte(target.Secret))
	fmt.Fprintf(signature, "%s.%s.%s", m.ID, timestamp, body)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {m.ID}, "Webhook-Timestamp": {timestamp},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(signature.Sum(nil))},
	}
	request.Close = true
	// A redirect would turn the POST into a GET, which would pass for a delivery.
	reply, err := (&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}).Do(request)
	if err != nil {
		return errors.Unwrap(err) // less the URL, which may be a secret
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook replied with status %d", reply.StatusCode)
	}
	return nil
}

func email(ctx context.Context, target config.Target, m message) error {
	letter := mail.NewMsg()
	if err := errors.Join(letter.From(target.From), letter.To(target.Email...)); err != nil {
		return err
	}
	subject := fmt.Sprintf("[%s] %s", m.State, m.Alert)
	if group := string(m.Group); group != "{}" {
		subject += fmt.Sprintf(" %.120s", group) // as JSON it has no line breaks
	}
	letter.Subject(subject)
	letter.SetMessageIDWithValue(m.ID + "@millrace.invalid")
	letter.SetBodyString(mail.TypeTextPlain, fmt.Sprintf("The alert %s on %s is %s.\n\nCondition: %s\nGroup: %s\nValues: %s\nAt: %s\n\n%s\n",
		m.Alert, m.Dataset, m.State, m.Condition, m.Group, m.Values, m.At.Format(time.RFC3339), m.Description))
	options := []mail.Option{mail.WithPort(target.Port), mail.WithTimeout(sendLimit)}
	switch address := net.ParseIP(target.Host); {
	case target.Port == mail.DefaultPortSSL:
		options = append(options, mail.WithSSL())
	case target.Host == "localhost" || address.IsLoopback():
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	}
	if target.Username != "" {
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(target.Username), mail.WithPassword(target.Password))
	}
	client, err := mail.NewClient(target.Host, options...)
	if err != nil {
		return err
	}
	if err := client.DialAndSendWithContext(ctx, letter); err != nil && !letter.IsDelivered() {
		return err
	}
	return nil
}
