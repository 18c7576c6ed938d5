package faulttest_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

const iopubPort = 9102

// A kernel speaks enough of Jupyter's protocol to run print("text").
type kernel struct {
	key   string
	life  context.Context
	end   context.CancelFunc
	iopub atomic.Pointer[zmq4.Conn]

	sending sync.Mutex
}

func newKernel(key string) *kernel {
	k := &kernel{key: key}
	k.life, k.end = context.WithCancel(context.Background())
	return k
}

func (k *kernel) dial(port int) net.Conn {
	hub, own := net.Pipe()
	go func() {
		life, hangUp := context.WithCancel(k.life)
		defer hangUp()
		conn := buffer(life, own)
		if port == iopubPort {
			k.publish(conn)
		} else {
			k.answer(conn)
		}
	}()
	return hub
}

func (k *kernel) publish(conn net.Conn) {
	socket, err := zmq4.Open(conn, null.Security(), zmq4.Pub, nil, true, nil)
	for err == nil {
		if _, err = socket.RecvMsg(); err == nil {
			k.iopub.Store(socket)
		}
	}
}

func (k *kernel) answer(conn net.Conn) {
	socket, err := zmq4.Open(conn, null.Security(), zmq4.Router, nil, true, nil)
	if err != nil {
		return
	}
	for request, err := socket.RecvMsg(); err == nil; request, err = socket.RecvMsg() {
		var fields struct {
			Type string `json:"msg_type"`
			Code string `json:"code"`
		}
		header, content := request.Frames[2], request.Frames[5]
		_, _ = json.Unmarshal(header, &fields), json.Unmarshal(content, &fields)
		if quoted := strings.Split(fields.Code, `"`); len(quoted) == 3 {
			k.send(k.iopub.Load(), header, "stream", map[string]string{"name": "stdout", "text": quoted[1] + "\n"})
		}
		k.send(socket, header, strings.Replace(fields.Type, "request", "reply", 1), map[string]string{"status": "ok"})
		k.send(k.iopub.Load(), header, "status", map[string]string{"execution_state": "idle"})
	}
}

func (k *kernel) send(socket *zmq4.Conn, parent []byte, kind string, content map[string]string) {
	if socket == nil {
		return
	}
	header, _ := json.Marshal(map[string]string{"msg_id": rand.Text(), "msg_type": kind})
	body, _ := json.Marshal(content)
	mac := hmac.New(sha256.New, []byte(k.key))
	mac.Write(bytes.Join([][]byte{header, parent, []byte("{}"), body}, nil))
	k.sending.Lock()
	defer k.sending.Unlock()
	_ = socket.SendMsg(zmq4.NewMsgFrom([]byte("<IDS|MSG>"), hex.AppendEncode(nil, mac.Sum(nil)), header, parent, []byte("{}"), body))
}

// buffered does not wait for its reader, since both ends of ZeroMQ write first.
type buffered struct {
	net.Conn
	life   context.Context
	unsent chan []byte
}

func buffer(life context.Context, conn net.Conn) buffered {
	b := buffered{conn, life, make(chan []byte, 1024)}
	context.AfterFunc(life, func() { _ = conn.Close() })
	go func() {
		for life.Err() == nil {
			select {
			case data := <-b.unsent:
				_, _ = conn.Write(data)
			case <-life.Done():
			}
		}
	}()
	return b
}

func (b buffered) Write(p []byte) (int, error) {
	select {
	case b.unsent <- bytes.Clone(p):
		return len(p), nil
	case <-b.life.Done():
		return 0, net.ErrClosed
	}
}
