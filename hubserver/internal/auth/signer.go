package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"
)

// A Signer makes tokens that only a holder of its key can have made.
type Signer []byte

// Sign returns text with a signature that is good for one purpose only.
func (key Signer) Sign(purpose, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(purpose + "\x00" + text))
	return text + "." + hex.EncodeToString(mac.Sum(nil)[:20])
}

// Verify returns the text of a token that Sign made for that purpose.
func (key Signer) Verify(purpose, token string) (text string, ok bool) {
	text = token[:max(0, strings.LastIndexByte(token, '.'))]
	if !hmac.Equal([]byte(token), []byte(key.Sign(purpose, text))) {
		return "", false
	}
	return text, true
}

type sealed[T any] struct {
	Value   T     `json:"v"`
	Expires int64 `json:"e"`
}

// Seal puts a value, signed but not hidden, into a token that lasts for life
// and is safe in a cookie or a path.
func Seal[T any](key Signer, purpose string, life time.Duration, value T) string {
	encoded, _ := json.Marshal(sealed[T]{value, time.Now().Add(life).Unix()})
	return key.Sign(purpose, base64.RawURLEncoding.EncodeToString(encoded))
}

// Unseal returns the value in a token that Seal made and that has not expired.
func Unseal[T any](key Signer, purpose, token string) (value T, ok bool) {
	text, ok := key.Verify(purpose, token)
	encoded, err := base64.RawURLEncoding.DecodeString(text)
	var s sealed[T]
	if !ok || err != nil || json.Unmarshal(encoded, &s) != nil || time.Now().Unix() > s.Expires {
		return value, false
	}
	return s.Value, true
}
