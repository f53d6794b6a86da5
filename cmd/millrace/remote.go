package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
)

const (
	defaultServer  = "http://" + defaultListen
	serverVariable = "MILLRACE_SERVER"
	tokenVariable  = "MILLRACE_TOKEN"
	caVariable     = "MILLRACE_CA_FILE"
)

// withPatientServer is withServer for long work that is safe to repeat. It shows its progress, and outlasts a restart of the server.
func withPatientServer(out *output, work func(c *client.Client, progress *progress, args []string) error) {
	patience := out.command.Flags().Duration("retry-for", 2*time.Minute, "how long to keep trying while the server is away or busy, as a `DURATION`")
	withServer(out.command, func(c *client.Client, args []string) error {
		progress := startProgress(out)
		defer progress.stop()
		c.Persistence = client.Persistence{Patience: *patience, Warn: func(err error) { progress.warn("%v; trying again", err) }}
		return work(c, progress, args)
	})
}

// withServer gives a command the flags that name a server, and makes work its action.
func withServer(command *cobra.Command, work func(c *client.Client, args []string) error) {
	// The variables are not the flags' defaults, because --help would print the token.
	command.Flags().String("server", "", "the server's `URL` (default $"+serverVariable+", or "+defaultServer+")")
	command.Flags().String("token", "", "a bearer `TOKEN` to send (default $"+tokenVariable+")")
	command.Flags().String("ca-file", "", "a PEM `FILE` of the authorities that an https:// server is verified by (default $"+caVariable+", or the system's)")
	command.Flags().SortFlags = false
	command.RunE = func(_ *cobra.Command, args []string) error {
		c, err := connect(command)
		if err != nil {
			return err
		}
		return work(c, args)
	}
}

// connect returns a client of the server that a command's flags, or else the variables, name.
func connect(command *cobra.Command) (*client.Client, error) {
	setting := func(flag, variable string) string {
		value, _ := command.Flags().GetString(flag)
		return cmp.Or(value, os.Getenv(variable))
	}
	c, err := client.New(cmp.Or(setting("server", serverVariable), defaultServer), setting("token", tokenVariable))
	if file := setting("ca-file", caVariable); err == nil && file != "" {
		err = c.Trust(file)
	}
	return c, err
}

// persist makes a command's last call to a patient server, and ends the progress.
func persist[T any](progress *progress, c *client.Client, step string, call func() (T, error)) (T, error) {
	defer progress.stop()
	progress.say(step)
	ctx := progress.out.command.Context()
	value, err := client.Retry(ctx, c, call)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("interrupted while %s: the server finishes any change that it has recorded, and the command is safe to repeat", step)
	}
	return value, err
}
