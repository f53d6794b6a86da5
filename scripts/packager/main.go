// Command packager builds the archives of a release, for scripts/release. It runs at the repository's root.
//
// It is written in Go because the tar programs of Linux and macOS write different bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

const (
	program      = "./cmd/millrace"
	versionStamp = "github.com/millrace/millrace/cmd/millrace/version.release"
	host         = runtime.GOOS + "/" + runtime.GOARCH
)

var (
	semanticVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
	platformName    = regexp.MustCompile(`^\w+/\w+$`)
)

func main() {
	platforms := pflag.StringSlice("platform", []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}, "build for these `PLATFORMS`")
	out := pflag.String("out", "dist", "write into this `FOLDER`, absolute or from the repository's root")
	pflag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: scripts/release [VERSION]\n\nWithout a VERSION, the commit's tag is used.\n\n%s", pflag.CommandLine.FlagUsages())
	}
	pflag.Parse()
	if err := release(strings.Join(pflag.Args(), " "), *platforms, *out); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(version string, platforms []string, out string) error {
	for _, platform := range platforms {
		if !platformName.MatchString(platform) {
			return fmt.Errorf("cannot build for %q: write a system and a processor, as in linux/amd64", platform)
		}
	}
	version, err := chooseVersion(version)
	if err != nil {
		return err
	}
	stamp, err := commitTime()
	if err != nil {
		return err
	}
	common, err := commonFiles()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range platforms {
		own, err := platformFiles(platform, version)
		if err != nil {
			return err
		}
		name := "millrace_" + version + "_" + strings.ReplaceAll(platform, "/", "_")
		archive, err := pack(name, append(own, common...), stamp)
		if err != nil {
			return fmt.Errorf("cannot pack %s: %w", name, err)
		}
		if err := publish(out, name+".tar.gz", archive); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s.tar.gz\n", sha256.Sum256(archive), name)
	}
	return publish(out, "millrace_"+version+"_checksums.txt", checksums)
}

// chooseVersion returns a version without its v.
func chooseVersion(given string) (string, error) {
	if given == "" {
		tag, err := output(host, "git", "describe", "--tags", "--exact-match", "--dirty", "--match=v*")
		if err != nil {
			return "", errors.New("cannot tell the version: tag the commit, as in `git tag v1.2.3`, or give one, as in `scripts/release 1.2.3`")
		}
		given = strings.TrimSpace(string(tag))
	}
	version := strings.TrimPrefix(given, "v")
	if !semanticVersion.MatchString(version) {
		return "", fmt.Errorf("cannot use the version %q: write one such as 1.2.3 or 1.2.3-rc.1", given)
	}
	return version, nil
}

func commitTime() (time.Time, error) {
	text, err := output(host, "git", "log", "-1", "--no-show-signature", "--format=%ct")
	if err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return time.Unix(seconds, 0), err
}

func publish(folder, name string, content []byte) error {
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	fmt.Println(path)
	return nil
}

// output runs a command in which Go builds for a platform, with no setting of the caller's that would change the program.
func output(platform, name string, args ...string) ([]byte, error) {
	system, processor, _ := strings.Cut(platform, "/")
	command := exec.Command(name, args...)
	command.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+processor,
		"CGO_ENABLED=0", "GOFLAGS=-trimpath", "GOWORK=off", "GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off")
	var complaint bytes.Buffer
	command.Stderr = &complaint
	text, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("cannot run %s %s for %s: %w\n%s", name, args[0], platform, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return text, nil
}
