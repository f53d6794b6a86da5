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
	"net/url"
	"slices"
	"strconv"
	"time"

	mail "github.com/wneessen/go-mail"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/secret"
)

const (
	sendLimit    = 10 * time.Second
	recordEvery  = 250 * time.Millisecond
	firstBackoff = 250 * time.Millisecond
	lastBackoff  = 5 * time.Minute
	// giveUpAfter keeps one message that a target refuses from holding up the rest for ever.
	giveUpAfter = 24 * time.Hour
)

// deliver sends a target its messages, in order, until ctx ends.
func (w *watch) deliver(ctx context.Context, target config.Target) {
	for backoff := firstBackoff; ctx.Err() == nil; {
		done, err := w.sendSome(ctx, target, w.awaitLetters(ctx, target.Name))
		if len(done) > 0 {
			backoff = firstBackoff
			_ = retry.Until(ctx, w.logger, "record a delivery", func() error { // it fails only when ctx ends
				return w.update(ctx, func(s *state) (bool, error) {
					s.Outbox = slices.DeleteFunc(slices.Clone(s.Outbox), func(l letter) bool { return done[l.ID] && l.Target == target.Name })
					return true, nil
				})
			})
		}
		if err != nil {
			w.logger.Warn("cannot deliver an alert", "to", target.Name, "error", err, "retry_in", backoff)
			retry.Sleep(ctx, backoff)
			backoff = min(2*backoff, lastBackoff)
		}
	}
}

// sendSome returns the ids of the letters that need not be sent again. It stops after recordEvery, or at one that fails.
func (w *watch) sendSome(ctx context.Context, target config.Target, letters []letter) (done map[string]bool, err error) {
	done = map[string]bool{}
	for began := time.Now(); len(letters) > 0 && ctx.Err() == nil && time.Since(began) < recordEvery; letters = letters[1:] {
		err := w.send(ctx, target, letters[0].Change)
		if w.noteDelivery(target.Name, err); err != nil && time.Since(letters[0].At) < giveUpAfter {
			return done, err
		} else if err != nil {
			w.logger.Error("cannot deliver an alert within a day, so it is dropped", "to", target.Name, "id", letters[0].ID, "error", err)
		}
		done[letters[0].ID] = true
	}
	return done, nil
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
	hidden := secretsOf(target)
	if target.Webhook != "" {
		return hidden.Error(post(ctx, target, m))
	}
	return hidden.Error(email(ctx, target, m))
}

// secretsOf is for errors, in which a server may quote what it was sent.
func secretsOf(target config.Target) (hidden secret.Mask) {
	if hook, err := url.Parse(target.Webhook); err == nil {
		hidden.Add(hook.RequestURI(), "(the webhook's path)")
	}
	if target.Password != "" {
		hidden.Add(target.Password, "(the password)")
		for _, login := range []string{target.Password, "\x00" + target.Username + "\x00" + target.Password} {
			hidden.Add(base64.StdEncoding.EncodeToString([]byte(login)), "(the password)")
		}
	}
	return hidden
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
	login := mail.SMTPAuthAutoDiscover
	switch address := net.ParseIP(target.Host); {
	case target.Port == mail.DefaultPortSSL:
		options = append(options, mail.WithSSL())
	case target.Host == "localhost" || address.IsLoopback():
		options, login = append(options, mail.WithTLSPolicy(mail.NoTLS)), mail.SMTPAuthPlainNoEnc
	}
	if target.Username != "" {
		options = append(options, mail.WithSMTPAuth(login), mail.WithUsername(target.Username), mail.WithPassword(target.Password))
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
