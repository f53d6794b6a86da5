package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
)

const (
	defaultServer  = "http://" + defaultListen
	serverVariable = "MILLRACE_SERVER"
	tokenVariable  = "MILLRACE_TOKEN"
)

// withServer gives a command the flags that name a server, and makes work its action.
func withServer(command *cobra.Command, work func(c *client.Client, args []string) error) {
	// The variables are not the flags' defaults, because --help would print the token.
	server := command.Flags().String("server", "", "the server's `URL` (default $"+serverVariable+", or "+defaultServer+")")
	token := command.Flags().String("token", "", "a bearer `TOKEN` to send (default $"+tokenVariable+")")
	command.Flags().SortFlags = false
	command.RunE = func(_ *cobra.Command, args []string) error {
		c, err := client.New(cmp.Or(*server, os.Getenv(serverVariable), defaultServer), cmp.Or(*token, os.Getenv(tokenVariable)))
		if err != nil {
			return err
		}
		return work(c, args)
	}
}
