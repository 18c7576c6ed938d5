// Package btrfs keeps the quotas in force that Docker's size limits rest on.
//
// With ordinary quotas, deleting a subvolume can make the kernel mark them as
// inconsistent. From then on it stops counting, and no limit holds.
package btrfs
