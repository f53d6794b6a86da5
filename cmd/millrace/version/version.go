// Package version says which build of Millrace is running.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// release is written only by the linker, for scripts/release and the Dockerfile.
var release string

// Info describes a build.
type Info struct {
	Version  string `json:"version"`          // the release's, else the module's, else "(devel)"
	Commit   string `json:"commit,omitempty"` // known if it was built in a git checkout
	Modified bool   `json:"modified"`         // the checkout differed from the commit
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Current describes the running program.
func Current() Info {
	info := Info{Version: release, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if build, ok := debug.ReadBuildInfo(); ok {
		info.Version = cmp.Or(release, build.Main.Version)
		for _, setting := range build.Settings {
			switch setting.Key {
			case "vcs.revision":
				info.Commit = setting.Value
			case "vcs.modified":
				info.Modified = setting.Value == "true"
			}
		}
	}
	info.Version = cmp.Or(info.Version, "(devel)")
	return info
}
