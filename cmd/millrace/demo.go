package main

import (
	"cmp"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/demo"
	"github.com/millrace/millrace/cmd/millrace/node"
)

func demoCommand() *cobra.Command {
	var listen string
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run the service on a made-up web shop, with history and live traffic",
		Long: `Run the service on a made-up web shop, with history and live traffic.

It first prints the address of the web console. It needs no files, and
works in a temporary folder, which it removes when Ctrl-C stops it.`,
		Example: "  millrace demo\n  millrace demo --listen 127.0.0.1:9090",
		Args:    names(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			listener, err := node.Listen(listen, os.Getenv(tokenVariable))
			if err != nil {
				return err
			}
			ctx := command.Context()
			if !signal.Ignored(syscall.SIGHUP) { // closing the terminal removes the folder too, but nohup is obeyed
				var stop func()
				ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
				defer stop()
			}
			return demo.Run(ctx, listener, demo.Options{
				Out:           command.OutOrStdout(),
				Logger:        slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})),
				DefaultServer: cmp.Or(os.Getenv(serverVariable), defaultServer),
				Token:         os.Getenv(tokenVariable),
			})
		},
	}
	command.Flags().StringVar(&listen, "listen", defaultListen, "the `HOST:PORT` to serve HTTP on")
	return command
}
