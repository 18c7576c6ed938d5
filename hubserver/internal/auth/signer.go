package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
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
