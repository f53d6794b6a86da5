package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/millrace/millrace/shared/retry"
)

const (
	terminalInterval = 200 * time.Millisecond
	logInterval      = 10 * time.Second
	eraseLine        = "\r\x1b[K"
	barWidth         = 20
)

// progress shows on standard error what a command is doing: on one line of a
// terminal, or elsewhere as a plain line now and then. It is safe for concurrent use.
type progress struct {
	out      *output
	terminal *os.File // nil for a log
	interval time.Duration
	stop     func() // to be called before results are printed

	mu         sync.Mutex
	step       string
	done, size int64
	began      time.Time
	shown      string
}

func startProgress(out *output) *progress {
	p := &progress{out: out, interval: logInterval}
	if file, ok := out.command.ErrOrStderr().(*os.File); ok && isTerminal(file) {
		p.terminal, p.interval = file, terminalInterval
	}
	ctx, cancel := context.WithCancel(out.command.Context())
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for retry.Sleep(ctx, p.interval) {
			p.draw()
		}
	})
	p.stop = func() {
		cancel()
		drawing.Wait()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.erase()
	}
	return p
}

// say names a step that has no size.
func (p *progress) say(step string) { p.advance(step, 0, 0) }

// advance says how many of its bytes a step has done. An unknown size is negative.
func (p *progress) advance(step string, done, size int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if step != p.step || done < p.done {
		p.began = time.Now()
	}
	p.step, p.done, p.size = step, done, size
}

func (p *progress) warn(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.out.tell("warning: "+format, args...)
}

func (p *progress) erase() {
	if p.terminal != nil && p.shown != "" {
		fmt.Fprint(p.terminal, eraseLine)
		p.shown = ""
	}
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := p.line()
	if line == p.shown {
		return
	}
	if p.shown = line; p.terminal == nil {
		p.out.tell("%s", line)
		return
	}
	line = strings.ReplaceAll(escapeControls(line), "\n", " ")
	if width, _, err := term.GetSize(int(p.terminal.Fd())); err == nil && width > 0 { // a line that wraps cannot be erased
		line = fmt.Sprintf("%.*s", width-1, line)
	}
	fmt.Fprint(p.terminal, eraseLine, line)
}

func (p *progress) line() string {
	if p.size == 0 {
		return p.step
	}
	done, rate := humanize.Bytes(uint64(p.done)), humanize.Bytes(uint64(float64(p.done)/max(time.Since(p.began).Seconds(), 0.001)))
	if p.size < 0 {
		return fmt.Sprintf("%s, %s/s  %s", done, rate, p.step)
	}
	var bar string
	if p.terminal != nil {
		bar = fmt.Sprintf("[%-*s] ", barWidth, strings.Repeat("=", int(p.done*barWidth/p.size)))
	}
	return fmt.Sprintf("%s%d%% of %s, %s/s  %s", bar, p.done*100/p.size, humanize.Bytes(uint64(p.size)), rate, p.step)
}
