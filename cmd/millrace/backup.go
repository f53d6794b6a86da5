package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/backup"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/s3"
)

func backupCommand() *cobra.Command {
	return copyCommand(&cobra.Command{
		Use:   "backup PLACE",
		Short: "Copy the store, while the server runs or not",
		Long: `Copy the store to an empty folder or s3:// URL, while the server runs or not.

The copy has every event that was archived when it began; "millrace recompute" archives all that is in the log.`,
		Example: "  millrace backup /backups/2026-03-01\n  millrace backup s3://backups/millrace/2026-03-01 --config prod.yaml",
	}, backup.Save)
}

func restoreCommand() *cobra.Command {
	return copyCommand(&cobra.Command{
		Use:     "restore PLACE",
		Short:   "Copy a backup into an empty store",
		Long:    "Copy a backup into the configuration's store, which must be empty. Then start the server with an otherwise empty data folder.",
		Example: "  millrace restore /backups/2026-03-01 --data-dir ./restored\n  millrace serve --data-dir ./restored",
	}, func(ctx context.Context, own, place store.Store, progress func(backup.Copied)) (backup.Copied, error) {
		return backup.Restore(ctx, place, own, progress)
	})
}

func copyCommand(command *cobra.Command, do func(ctx context.Context, own, place store.Store, progress func(backup.Copied)) (backup.Copied, error)) *cobra.Command {
	command.Args = names(1, 1)
	configFile, dataDir := addStoreFlags(command.Flags())
	out := newOutput(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		ctx := command.Context()
		cfg, err := config.Load(*configFile)
		if err != nil {
			return err
		}
		if within(args[0], cmp.Or(cfg.Store.URL, filepath.Join(*dataDir, "store"))) {
			return fmt.Errorf("%s is inside the store: name a place outside it", args[0])
		}
		own, err := node.OpenStore(ctx, cfg.Store, *dataDir)
		if err != nil {
			return err
		}
		place, err := openPlace(cfg.Store, args[0])
		if err != nil {
			return err
		}
		progress := startProgress(out)
		copied, err := do(ctx, own, place, func(c backup.Copied) {
			progress.say(fmt.Sprintf("%s files, %s", humanize.Comma(c.Files), humanize.IBytes(uint64(c.Bytes))))
		})
		if progress.stop(); err != nil {
			return err
		}
		return out.printValue(table{
			columns: []string{"has_what_was_archived_by", "files", "bytes"},
			rows:    [][]cell{{text(copied.Began.Format(time.RFC3339)), number(copied.Files), number(copied.Bytes)}},
		}, copied)
	}
	return command
}

// openPlace reaches a bucket by the endpoint and the keys of the configuration's own store.
func openPlace(own config.Store, place string) (store.Store, error) {
	if strings.HasPrefix(place, "s3://") {
		own.URL = place
		return s3.New(own, os.Getenv)
	}
	return store.NewFolder(place)
}

// within reports whether a folder or a URL is another, or lies under it.
func within(place, outer string) bool {
	spell := func(name string) string {
		if !strings.HasPrefix(name, "s3://") {
			name, _ = filepath.Abs(strings.TrimPrefix(name, "file://")) // if that fails, so does opening it
		}
		return strings.TrimSuffix(filepath.ToSlash(name), "/") + "/"
	}
	return strings.HasPrefix(spell(place), spell(outer))
}
