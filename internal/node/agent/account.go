package agent

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/moby/moby/client"

	"github.com/sandhub/sandhub/internal/sandbox"
)

// An account is who a sandbox's processes run as.
type account struct{ uid, gid int }

// fallbackAccount takes the place of root.
var fallbackAccount = account{uid: 1000, gid: 1000}

func (a account) String() string { return fmt.Sprintf("%d:%d", a.uid, a.gid) }

// readAccount takes a user as a Spec has it.
func readAccount(ctx context.Context, docker *client.Client, image client.ImageInspectResult, user string) (account, error) {
	if user == sandbox.Root {
		return account{}, nil
	} else if user = cmp.Or(user, image.Config.User); user == "" {
		return fallbackAccount, nil
	}
	files, err := openImage(ctx, docker, image)
	if err != nil {
		return account{}, err
	}
	defer files.close(ctx)
	passwd, err := files.read(ctx, "/etc/passwd")
	if err != nil {
		return account{}, err
	}
	groups, err := files.read(ctx, "/etc/group")
	if err != nil {
		return account{}, err
	}
	return resolveAccount(user, passwd, groups)
}

// resolveAccount turns an image's USER into numbers, so that root cannot hide behind a name.
func resolveAccount(spec, passwd, groups string) (account, error) {
	user, group, _ := strings.Cut(spec, ":")
	uid, entry, ok := lookUp(passwd, user)
	if user == "" || ok && uid == 0 || !ok && user == "root" {
		return fallbackAccount, nil
	}
	if !ok {
		return account{}, unknownName("user", user, "/etc/passwd")
	}
	gid := uid
	if group != "" {
		if gid, _, ok = lookUp(groups, group); !ok {
			return account{}, unknownName("group", group, "/etc/group")
		}
	} else if len(entry) > 3 {
		if primary, ok := parseID(entry[3]); ok {
			gid = primary
		}
	}
	return account{uid: uid, gid: gid}, nil
}

// lookUp finds a name or a number in /etc/passwd or /etc/group. A number needs no entry.
func lookUp(table, key string) (id int, entry []string, ok bool) {
	number, numeric := parseID(key)
	for line := range strings.Lines(table) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) < 3 {
			continue
		}
		if id, ok := parseID(fields[2]); ok && (numeric && id == number || !numeric && fields[0] == key) {
			return id, fields, true
		}
	}
	return number, nil, numeric
}

func parseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 31)
	return int(id), err == nil
}

func unknownName(kind, name, file string) error {
	return &sandbox.Failure{
		Cause:  sandbox.StartFailed,
		Detail: fmt.Sprintf("The image's %s %q is not in its %s. Add it, or give USER as a number.", kind, name, file),
	}
}
