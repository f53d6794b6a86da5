package spark

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

//go:embed driver.py
var driver []byte

// patience is how long spark-submit gets for each way of ending: by itself, and on SIGTERM.
const patience = 20 * time.Second

// submission is a spark-submit process.
type submission struct {
	wanted context.Context // ends when it is told to stop
	cancel context.CancelFunc
	life   context.Context // ends once it has exited, with how as the cause
}

// secretProperty is the default of spark.redaction.regex, by which Spark hides a value in its UI and logs.
var secretProperty = regexp.MustCompile(`(?i)secret|password|token|access[.]?key|credential`)

// secretSetting finds one inside a value, such as a list of Java options. Spark hides those values too.
var secretSetting = regexp.MustCompile(`(?:` + secretProperty.String() + `)\w*=`)

// divide sets apart the properties that must stay off the command line. The others
// go there, since those that shape the driver's JVM are of no use once it runs.
func divide(conf map[string]string) (public, private map[string]string) {
	public, private = map[string]string{}, map[string]string{}
	for name, value := range conf {
		if secretProperty.MatchString(name) || secretSetting.MatchString(value) && !strings.HasPrefix(name, "spark.driver.") {
			private[name] = value
		} else {
			public[name] = value
		}
	}
	return public, private
}

// withheld matches the variables that spark-submit does not inherit. Spark would copy the keys into its Hadoop properties.
var withheld = regexp.MustCompile(`^(AWS_ACCESS_KEY_ID|AWS_SECRET_ACCESS_KEY|AWS_SESSION_TOKEN|MILLRACE_TOKEN)=`)

func submit(ctx context.Context, o Options, conf map[string]string, folder string) (*submission, error) {
	script := filepath.Join(folder, "driver.py")
	if err := errors.Join(os.WriteFile(script, driver, 0o600), copyProgram(filepath.Join(folder, "millrace"))); err != nil {
		return nil, fmt.Errorf("cannot prepare the files for Spark: %w", err)
	}
	args := []string{"--master", o.Master, "--deploy-mode", "client", "--name", o.Name}
	for _, name := range slices.Sorted(maps.Keys(conf)) {
		args = append(args, "--conf", name+"="+conf[name])
	}
	s := &submission{}
	s.wanted, s.cancel = context.WithCancel(ctx)
	command := exec.CommandContext(s.wanted, o.Submit, append(args, script, folder)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		_, value, _ := strings.Cut(variable, "=")
		return withheld.MatchString(variable) || o.Withhold(strings.TrimSpace(value))
	})
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // on which Spark releases its executors
	command.WaitDelay = patience
	output, input := io.Pipe()
	command.Stdout, command.Stderr = input, input
	if err := command.Start(); err != nil {
		s.cancel()
		return nil, fmt.Errorf("cannot start spark-submit: %w; install Spark on this machine, and name the program in batch.spark.submit", err)
	}
	exited := make(chan error, 1)
	go func() {
		exited <- command.Wait()
		_ = input.Close()
	}()
	var end context.CancelCauseFunc
	s.life, end = context.WithCancelCause(context.Background())
	go func() {
		complaint := follow(output, o.Logger)
		end(fmt.Errorf("cannot run on Spark: spark-submit ended early (%w): %s", cmp.Or(<-exited, errors.New("exit status 0")), complaint))
	}()
	return s, nil
}

// copyProgram copies the program that is running, even if an upgrade has taken its path.
func copyProgram(to string) error {
	path, err := os.Executable()
	if runtime.GOOS == "linux" {
		path, err = "/proc/self/exe", nil
	}
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, program)
	return errors.Join(err, copied.Close())
}

var complaining = regexp.MustCompile(`^\S.*(ERROR|Error|Exception)|^(Error|Exception)`)

// follow logs the output of spark-submit, and returns the line that best says why it ended: its first error, or else its last.
func follow(output io.Reader, logger *slog.Logger) string {
	var firstError, last string
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		if line = fmt.Sprintf("%.1000s", strings.TrimRight(line, "\r\n")); line != "" {
			logger.Debug("spark-submit", "output", line)
			if last = line; firstError == "" && complaining.MatchString(line) {
				firstError = line
			}
		}
		if strings.Contains(line, "has not accepted any resources") {
			logger.Warn("the run waits for Spark to give it an executor: check that there are workers with the cores and memory that batch.spark.conf asks for")
		}
		if err != nil {
			return cmp.Or(firstError, last, "it printed nothing")
		}
	}
}

// linger gives the process time to end by itself.
func (s *submission) linger() {
	select {
	case <-s.life.Done():
	case <-time.After(patience):
	}
}

func (s *submission) stop() {
	s.cancel()
	<-s.life.Done()
}

// failure returns why the driver is gone.
func (s *submission) failure() error {
	s.linger()
	if err := s.wanted.Err(); err != nil {
		return err
	}
	s.stop()
	return context.Cause(s.life)
}
