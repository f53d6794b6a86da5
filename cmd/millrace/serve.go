package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/shard"
)

const defaultListen = "127.0.0.1:8080"

func serveCommand() *cobra.Command {
	var configFile, dataDir, listen, logLevel, logFormat, shardName string
	var roles []string
	var profiling bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the service: ingest, queries and the web console",
		Long: `Run the service, until Ctrl-C. It takes events, answers queries, and serves the web console at /.

"millrace init" proposes a configuration. After an edit, "millrace reload" or SIGHUP applies it.`,
		Example: `  millrace serve
  millrace serve --config prod.yaml --data-dir /var/lib/millrace --listen 127.0.0.1:9090
  millrace serve --role speed --data-dir ./speed-data --listen 127.0.0.1:8083`,
		Args: exactly(0, "name the configuration with --config, and the address with --listen"),
		RunE: func(command *cobra.Command, _ []string) error {
			logger, err := newLogger(command.ErrOrStderr(), logLevel, logFormat)
			if err != nil {
				return err
			}
			own, err := shard.Parse(shardName)
			if err != nil {
				return fmt.Errorf("--shard: %w", err)
			}
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			defer signal.Stop(hangups)
			cfg, err := config.Load(configFile)
			if err != nil {
				return err
			}
			listener, err := node.Listen(listen, cfg.Token)
			if err != nil {
				return err
			}
			_, _ = memlimit.Set() // where there is no cgroup to read, there is no limit
			n, err := node.Start(command.Context(), node.Options{Config: cfg, ConfigFile: configFile, DataDir: dataDir, Roles: roles, Shard: own, Logger: logger, Profiling: profiling})
			if err != nil {
				return errors.Join(err, listener.Close())
			}
			if !profiling {
				runtime.MemProfileRate = 0
			}
			go paceCollector(command.Context())
			go reloadOn(command.Context(), hangups, n, logger)
			return n.Serve(command.Context(), listener)
		},
	}
	flags := command.Flags()
	flags.StringVar(&configFile, "config", defaultConfig, "the configuration `FILE`")
	flags.StringVar(&dataDir, "data-dir", defaultDataDir, "the `FOLDER` for the log, the speed layer, caches and, by default, the store")
	flags.StringVar(&listen, "listen", defaultListen, "the `HOST:PORT` to serve on: HTTP, or HTTPS if the configuration has tls")
	flags.StringSliceVar(&roles, "role", nil, "run only these `ROLES` of ingest, batch, speed, serving and query (default all)")
	flags.StringVar(&shardName, "shard", "0/1", "which speed or serving shard this is, from 0, and of how many, as `I/N`")
	flags.StringVar(&logLevel, "log-level", "info", "the least `LEVEL` to log: debug, info, warn or error")
	flags.StringVar(&logFormat, "log-format", "text", "the log's `FORMAT`: text or json")
	flags.BoolVar(&profiling, "profiling", false, "serve Go's CPU and memory profiles under /debug/pprof/")
	return command
}

func reloadOn(ctx context.Context, signals <-chan os.Signal, n *node.Node, logger *slog.Logger) {
	for {
		select {
		case <-signals:
			n.Audit("from", "SIGHUP", "action", "reload", "status", "begun")
			_, err := n.Reload(ctx, "")
			if n.Audit("from", "SIGHUP", "action", "reload", "applied", err == nil); err != nil && ctx.Err() == nil {
				logger.Error("cannot reload", "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}

func newLogger(out io.Writer, levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(levelName)); err != nil {
		return nil, fmt.Errorf("--log-level is %q: use debug, info, warn or error", levelName)
	}
	options := &slog.HandlerOptions{Level: level}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("--log-format is %q: use text or json", format)
}
