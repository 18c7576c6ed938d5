package kernel

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// A Channel is one of a kernel's sockets.
type Channel string

// The channels.
const (
	Shell   Channel = "shell"
	IOPub   Channel = "iopub"
	Stdin   Channel = "stdin"
	Control Channel = "control"
)

// A Header names a message. The zero value is the parent of one that has none.
type Header struct {
	ID       string `json:"msg_id,omitempty"`
	Type     string `json:"msg_type,omitempty"`
	Session  string `json:"session,omitempty"`
	Username string `json:"username,omitempty"`
	Date     string `json:"date,omitempty"`
	Version  string `json:"version,omitempty"`
	Subshell string `json:"subshell_id,omitempty"`
}

// A Message is one of Jupyter's. It has no binary buffers, which Jupyter's
// client for gateways cannot take.
type Message struct {
	Channel  Channel         `json:"channel"`
	Header   Header          `json:"header"`
	Parent   Header          `json:"parent_header"`
	Metadata json.RawMessage `json:"metadata"`
	Content  json.RawMessage `json:"content"`
}

// HubSession marks the messages that the hub makes.
const HubSession = "sandhub"

// New makes a message of the hub's own.
func New[Content any](channel Channel, kind string, parent Header, content Content) *Message {
	encoded, _ := json.Marshal(content)
	return &Message{Channel: channel, Parent: parent, Metadata: json.RawMessage("{}"), Content: encoded, Header: Header{
		ID: rand.Text(), Type: kind, Session: HubSession, Username: HubSession, Version: "5.3",
		Date: time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"),
	}}
}

// Notice makes a line of standard error under a cell.
func Notice(cell Header, text string) *Message {
	return New(IOPub, "stream", cell, map[string]string{"name": "stderr", "text": "\n" + text + "\n"})
}

// Status makes the message that tells a kernel's state.
func Status(parent Header, state string) *Message {
	return New(IOPub, "status", parent, map[string]string{"execution_state": state})
}

// State returns the state in a status message, and "" for any other.
func (m *Message) State() string {
	var content struct {
		State string `json:"execution_state"`
	}
	if m.Header.Type == "status" {
		_ = json.Unmarshal(m.Content, &content)
	}
	return content.State
}

var delimiter = []byte("<IDS|MSG>")

func sign(key string, parts [][]byte) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.AppendEncode(nil, mac.Sum(nil))
}

func (m *Message) frames(key string) [][]byte {
	header, _ := json.Marshal(m.Header)
	parent, _ := json.Marshal(m.Parent)
	parts := [][]byte{header, parent, orEmpty(m.Metadata), orEmpty(m.Content)}
	return append([][]byte{delimiter, sign(key, parts)}, parts...)
}

func orEmpty(object json.RawMessage) []byte {
	if len(object) == 0 {
		return []byte("{}")
	}
	return object
}

// parse returns nil for what is not a message. One that was cut becomes a notice, or a failed reply.
func parse(channel Channel, frames [][]byte, key string, dropped uint64) *Message {
	const maxHeader = 4 << 10
	at := slices.IndexFunc(frames, func(frame []byte) bool { return bytes.Equal(frame, delimiter) })
	if at < 0 || len(frames) < at+6 {
		return nil
	}
	signature, parts := frames[at+1], frames[at+2:at+6]
	m := &Message{Channel: channel, Metadata: parts[2], Content: parts[3]}
	if len(parts[0])+len(parts[1]) > maxHeader || json.Unmarshal(parts[0], &m.Header) != nil || json.Unmarshal(parts[1], &m.Parent) != nil {
		return nil
	}
	if dropped > 0 && len(m.Content) == 0 {
		why := fmt.Sprintf("An output of %d MiB was left out. The most is %d MiB at once.", dropped>>20, MaxMessage>>20)
		if channel == Shell || channel == Control { // somebody waits for this reply
			return New(channel, m.Header.Type, m.Parent, map[string]any{"status": "error", "ename": "ReplyTooLarge", "evalue": why, "traceback": []string{}})
		}
		return Notice(m.Parent, why)
	}
	if !hmac.Equal(signature, sign(key, parts)) {
		return nil
	}
	return m
}
