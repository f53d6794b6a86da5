package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
)

// curl does what the manual asks of that program, so that the tests need only Go. The default address stands for
// server, and no other is called. A status other than 2xx is an error.
func curl(ctx context.Context, folder, server string, args []string) (string, error) {
	flags := pflag.NewFlagSet("curl", pflag.ContinueOnError)
	data, binary, upload := flags.StringP("data", "d", "", ""), flags.String("data-binary", "", ""), flags.StringP("upload-file", "T", "", "")
	method, headers, parts := flags.StringP("request", "X", "", ""), flags.StringArrayP("header", "H", nil, ""), flags.StringArrayP("form", "F", nil, "")
	flags.Int("retry", 0, "") // the server is there already
	flags.Bool("retry-connrefused", false, "")
	if err := flags.Parse(args); err != nil {
		return "", err
	}
	host, path, _ := strings.Cut(strings.TrimPrefix(flags.Arg(0), "http://"), "/")
	if server == "" || host != defaultListen && host != "localhost:8080" {
		return "", fmt.Errorf("the page has started no server at %s", host)
	}
	content := func(value string) []byte {
		if name, isFile := strings.CutPrefix(value, "@"); isFile {
			return must(os.ReadFile(filepath.Join(folder, name)))
		}
		return []byte(value)
	}
	var body bytes.Buffer
	implied, header := http.MethodPost, http.Header{}
	switch {
	case *upload != "":
		implied = http.MethodPut
		body.Write(content("@" + *upload))
	case len(*parts) > 0:
		form := multipart.NewWriter(&body)
		for _, part := range *parts {
			name, value, _ := strings.Cut(part, "=")
			must(must(form.CreateFormFile(name, strings.TrimPrefix(value, "@"))).Write(content(value)))
		}
		must(0, form.Close())
		header.Set("Content-Type", form.FormDataContentType())
	case *data+*binary != "":
		body.Write(content(*data + *binary))
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	default:
		implied = http.MethodGet
	}
	for _, line := range *headers {
		name, value, _ := strings.Cut(line, ": ")
		header.Set(name, value)
	}
	request := must(http.NewRequestWithContext(ctx, cmp.Or(*method, implied), "http://"+server+"/"+path, &body))
	request.Header = header
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode/100 != 2 {
		err = fmt.Errorf("status %d", reply.StatusCode)
	}
	return string(text), err
}
