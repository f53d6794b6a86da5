package node

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/millrace/millrace/batchlayer"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/s3"
)

// sparkOptions returns nil for the local executor. Of the configuration's secrets, only the store's keys are in it.
func sparkOptions(cfg *config.Config) *batchlayer.Spark {
	if cfg.Spark == nil {
		return nil
	}
	access := batchlayer.StoreAccess{Store: cfg.Store, Variables: map[string]string{}}
	if _, _, remote := cfg.Store.Bucket(); remote {
		names := []string{"AWS_REGION", "AWS_DEFAULT_REGION"}
		if !cfg.Store.InstanceRole {
			names = append(names, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
		}
		for _, name := range names {
			access.Variables[name] = os.Getenv(name)
		}
	}
	return &batchlayer.Spark{Spark: *cfg.Spark, Access: access, IsSecret: cfg.IsSecret}
}

// ServeTask does one task of a run on Spark, as an executor pipes it in.
func ServeTask(ctx context.Context, in io.Reader, out io.Writer) error {
	return batchlayer.ServeTask(ctx, in, out, func(access batchlayer.StoreAccess) (store.Store, error) {
		dir, local := access.Store.Folder()
		if !local {
			return s3.New(access.Store, func(name string) string { return access.Variables[name] })
		}
		if _, err := os.Stat(dir); err != nil { // opening it would make an empty one
			return nil, fmt.Errorf("cannot find the store on a Spark executor: %w; mount the folder on every one, or use S3", err)
		}
		return store.NewFolder(dir)
	})
}
