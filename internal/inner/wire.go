// Package inner is the protocol of the inner agent, and its client. That agent runs in a
// sandbox as its owner, who can replace it, so the client bounds all that it reads.
//
// A connection carries one Request and its Reply, and then whatever the Op says.
package inner

import (
	"errors"
	"io/fs"
	"time"
)

// Version rises when an agent learns something new. An agent lives as long as its
// sandbox, so a hub must go on speaking every older one.
const Version = 1

const (
	// Name is that of the agent's program.
	Name = "sandhub-inner"

	// Program is where a sandbox has the agent. A runner that cannot put it there takes it to mean the agent, in Exec.
	Program = "/opt/" + Name

	// Port is where the agent listens, as Dial numbers it. It is below every kernel's ephemeral ports.
	Port = 15873

	// Greeting is what the program prints once an agent listens. It takes its token on standard input.
	Greeting = Name + " is listening\n"

	// SocketVariable, if a runner sets it, names a Unix socket that stands in for Port.
	SocketVariable = "SANDHUB_INNER_SOCKET"

	// MarkVariable is set by a runner whose sandboxes share the machine's network. All
	// processes of one sandbox have the same value, and only their ports are its own.
	MarkVariable = "SANDBOX_MARK"

	// ExecVariable marks a command of Exec and its children, which a runner ends together. The agent sheds it.
	ExecVariable = "SANDHUB_EXEC"
)

// An Op is what a Request asks for.
type Op string

// The ops, with what follows their Reply.
const (
	OpShells Op = "shells" // nothing
	OpAttach Op = "attach" // Controls and keys one way, Events and output the other
	OpHangUp Op = "hangUp" // nothing
	OpPorts  Op = "ports"  // nothing
	OpRelay  Op = "relay"  // the port's own bytes
	OpStat   Op = "stat"   // nothing
	OpList   Op = "list"   // nothing
	OpRead   Op = "read"   // a stream from the agent
	OpWrite  Op = "write"  // a stream to the agent, and a second Reply
	OpRemove Op = "remove" // nothing
	OpPack   Op = "pack"   // a stream from the agent, of a tar archive
	OpUnpack Op = "unpack" // such a stream to the agent, and a second Reply
)

// A Request opens a connection.
type Request struct {
	Token string `json:"token"`
	Op    Op     `json:"op"`

	Viewer  Viewer  `json:"viewer,omitzero"`
	Port    int     `json:"port,omitempty"`
	Packing Packing `json:"packing,omitzero"`

	// Path cannot lead out of the working folder, unless it is absolute. It is bytes because not every name is UTF-8.
	Path []byte `json:"path,omitempty"`

	// Replace lets OpWrite take the place of a file.
	Replace bool `json:"replace,omitempty"`
}

// Packing is how a folder becomes an archive.
type Packing struct {
	// Largest, if set, leaves out any larger file.
	Largest int64 `json:"largest,omitempty"`

	// Force changes the modes of what could not be read.
	Force bool `json:"force,omitempty"`
}

// A Reply answers a Request, or ends a stream.
type Reply struct {
	Version int    `json:"version"`
	Error   *Error `json:"error,omitempty"`

	Shells  []Shell    `json:"shells,omitempty"`
	Ports   []Listener `json:"ports,omitempty"`
	Entries []Entry    `json:"entries,omitempty"`
	More    bool       `json:"more,omitempty"`    // the folder has more than Entries
	Size    int64      `json:"size,omitempty"`    // of the file, or of the files to be packed
	Lacking string     `json:"lacking,omitempty"` // what an archive lacks, a line each
}

// Limits on what an agent has and tells.
const (
	MaxShells  = 16
	MaxPorts   = 100
	MaxEntries = 2000

	// MaxFrameRate is how many frames the hub reads from one sandbox in a second.
	MaxFrameRate = 5000
)

// A Shell lasts until it exits, or is hung up.
type Shell struct {
	Name string `json:"name"`
}

// A Viewer shows a shell, which is started if there is none of that name.
type Viewer struct {
	Shell string `json:"shell"`
	Size  Size   `json:"size,omitzero"` // if it has one yet

	// Paced has the agent send only a little more than the viewer has Seen.
	Paced bool `json:"paced,omitempty"`

	// ID, from an Event, asks for that very shell, and its output from Position on.
	ID       string `json:"id,omitempty"`
	Position int64  `json:"position,omitempty"`
}

// Size is a terminal's size in characters.
type Size struct {
	Cols uint16 `json:"cols"`
	Rows uint16 `json:"rows"`
}

// A Control is from a viewer.
type Control struct {
	Size Size   `json:"size,omitzero"`
	Seen *int64 `json:"seen,omitempty"` // a position
}

// An Event is for a viewer.
type Event struct {
	ID      string `json:"id,omitempty"`
	Size    Size   `json:"size,omitzero"`     // that of the viewer who acted last
	Dropped bool   `json:"dropped,omitempty"` // some of its keys, since nothing was reading them
	Exited  bool   `json:"exited,omitempty"`
}

// Replaying is the position of output that restores a screen, and has more to come.
const Replaying = -1

// A Listener is a TCP port that something in the sandbox listens on.
type Listener struct {
	Port    int    `json:"port"`
	Program string `json:"program"` // if it is known
}

// An Entry is in a folder. A link is described by what it leads to, if that can be read.
type Entry struct {
	Name     []byte      `json:"name"`
	Mode     fs.FileMode `json:"mode"`
	Size     int64       `json:"size"`
	Modified time.Time   `json:"modified"`
}

// A Kind of Error is what a caller can act on.
type Kind string

// The kinds.
const (
	Missing Kind = "missing" // no such file, shell or port
	Exists  Kind = "exists"
	Full    Kind = "full" // no space, or too many shells
	Refused Kind = "refused"
	Unknown Kind = "unknown" // an Op of a later version
)

// An Error is the agent's own account of a failure.
type Error struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
}

func (e *Error) Error() string { return e.Text }

// KindOf returns the kind of an agent's error, or "" for any other.
func KindOf(err error) Kind {
	if said, ok := errors.AsType[*Error](err); ok {
		return said.Kind
	}
	return ""
}
