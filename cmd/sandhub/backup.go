package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/sandhub/sandhub/hubserver"
	"github.com/sandhub/sandhub/internal/config"
)

func backupCommand() *cobra.Command {
	return databaseCommand("backup", "Copy a hub's database to a new file, while the hub runs", hubserver.Backup)
}

func restoreCommand() *cobra.Command {
	return databaseCommand("restore", "Make a backup the database of a hub that has none", hubserver.Restore)
}

func databaseCommand(name, short string, run func(*config.Config, string) error) *cobra.Command {
	var file, dataDir string
	cmd := &cobra.Command{
		Use:   name + " (--config FILE | --data-dir DIR) BACKUP",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			cfg := &config.Config{}
			if file != "" {
				if cfg, err = config.Load(file); err != nil {
					return err
				}
			}
			cfg.DataDir = cmp.Or(dataDir, cfg.DataDir)
			return run(cfg, args[0])
		},
	}
	cmd.Flags().StringVar(&file, "config", "", "the hub's HCL file")
	cmd.Flags().StringVar(&dataDir, "data-dir", "", "the hub's data folder")
	cmd.MarkFlagsOneRequired("config", "data-dir")
	return cmd
}
