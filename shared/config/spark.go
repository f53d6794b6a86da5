package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Spark says how batch runs are submitted to Apache Spark.
type Spark struct {
	Master     string
	Submit     string // spark-submit: an absolute path, or a name on the PATH
	Conf       map[string]string
	SplitAbove int64 // bytes of master files, from which a day is shared among tasks
}

// readSpark returns nil for the local executor, whose configuration may keep a section that is not in use.
func readSpark(batch section, store Store) *Spark {
	onSpark := parsed(batch.get("executor"), parseExecutor, false)
	n := batch.get("spark")
	if onSpark {
		n = batch.need("spark", "spark: {master: 'spark://host:7077'}")
	}
	s := n.section("master", "submit", "conf", "split_above")
	c := &Spark{
		Submit: parsed(s.get("submit"), parseProgram, "spark-submit"), Conf: map[string]string{},
		SplitAbove: parsed(s.get("split_above"), parseSize, 1<<30),
	}
	c.Master, _ = s.need("master", "master: spark://host:7077").text()
	for _, e := range s.get("conf").concealed().entries("spark.executor.cores: 4") {
		switch {
		case !sparkProperty.MatchString(e.key):
			e.fail("the name of a Spark property starts with `spark.` and has no space or `=`, as in `spark.executor.cores: 4`")
		case e.key == "spark.master" || e.key == "spark.submit.deployMode":
			e.fail("the master goes in batch.spark.master, and the deploy mode is always client; remove the property")
		default:
			c.Conf[e.key], _ = e.text()
		}
	}
	if !onSpark {
		return nil
	}
	if store.URL == "" {
		batch.get("executor").fail("Spark's executors cannot reach the default store, which is the folder `store` in the data folder; " +
			"set store.url to s3://bucket/prefix, or to a file:///folder that every executor has mounted")
	}
	return c
}

var sparkProperty = regexp.MustCompile(`^spark\.[^\s=]+$`)

func parseExecutor(text string) (onSpark bool, err error) {
	if text != "local" && text != "spark" {
		return false, fmt.Errorf("cannot use the executor %.80q: write local or spark", text)
	}
	return text == "spark", nil
}

func parseProgram(text string) (string, error) {
	if strings.ContainsRune(text, filepath.Separator) && !filepath.IsAbs(text) {
		return "", errors.New("cannot use a relative path: write an absolute one, as in /opt/spark/bin/spark-submit, or a name on the PATH")
	}
	return text, nil
}
