package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
)

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	log            *slog.Logger

	configPath, dataDir string
	logLevel, logFormat string
	// asJSON and svg are the flags that say how the command that runs shows its report.
	asJSON bool
	svg    string

	// started is set once the arguments have been accepted.
	started bool
	opened  *node.Node
}

func (a *app) addGlobalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(
		&a.configPath, "config", os.Getenv("SYNCLINE_CONFIG"),
		"configuration `FILE` (default syncline.yaml, if present)",
	)
	flags.StringVar(&a.dataDir, "data", os.Getenv("SYNCLINE_DATA"), "data `DIR` (default ./syncline-data)")
	flags.StringVar(&a.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&a.logFormat, "log-format", "text", "text or json")
}

func (a *app) startLog() error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(a.logLevel)); err != nil {
		return fmt.Errorf("--log-level: %w", config.OneOf(a.logLevel, "debug", "info", "warn", "error"))
	}
	if err := config.OneOf(a.logFormat, "text", "json"); err != nil {
		return fmt.Errorf("--log-format: %w", err)
	}
	options := &slog.HandlerOptions{Level: level}
	a.log = slog.New(slog.NewTextHandler(a.stderr, options))
	if a.logFormat == "json" {
		a.log = slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	return nil
}

// systemConfig is the service's configuration file, which the linker sets in a release for Linux.
var systemConfig string

// shortSpelling is the default file as many people name it.
const shortSpelling = "syncline.yml"

// configFile returns the configuration file to use, or "" for none. The service's
// is used only where nothing points to another node, and only by those who may see it.
func (a *app) configFile() string {
	absent := func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	}
	switch _, err := os.Stat(systemConfig); {
	case a.configPath != "":
		return a.configPath
	case !absent(config.DefaultFile):
		return config.DefaultFile
	case !absent(shortSpelling):
		return shortSpelling
	case err == nil && a.dataDir == "" && absent(config.DefaultData):
		return systemConfig
	}
	return ""
}

// loadConfig reads the configuration afresh and applies the global flags.
func (a *app) loadConfig(path string) (cfg *config.Config, err error) {
	if path == "" {
		cfg = config.Default()
	} else {
		cfg, err = config.Load(path)
	}
	if err != nil {
		return nil, withExitCode(exitUsage, err)
	}
	if a.dataDir != "" {
		cfg.Data = config.Path(a.dataDir)
	}
	return cfg, nil
}

// node opens the configured node, which is closed when the command ends.
func (a *app) node() (*node.Node, error) {
	if a.opened != nil {
		return a.opened, nil
	}
	cfg, err := a.loadConfig(a.configFile())
	if err == nil {
		paceCollector() // not earlier: a large file is all live while it is read
		a.opened, err = node.Open(cfg, a.log)
	}
	return a.opened, err
}

// withNode adapts a command that works on the configured node.
func (a *app) withNode(
	run func(cmd *cobra.Command, n *node.Node, args []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		n, err := a.node()
		if err != nil {
			return err
		}
		return run(cmd, n, args)
	}
}

func (a *app) close() error {
	if a.opened == nil {
		return nil
	}
	return a.opened.Close()
}
