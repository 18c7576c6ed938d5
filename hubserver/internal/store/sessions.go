package store

import "time"

// AdminSession is one admin's login in one browser.
type AdminSession struct {
	CookieHash []byte
	Name       string
	ByKey      bool
	ExpiresAt  time.Time
}

func (a *AdminSession) columns() []any {
	return []any{&a.CookieHash, &a.Name, &a.ByKey, millis{&a.ExpiresAt}}
}

// AdminSession returns the session with a cookie, or nil if it has ended.
func (s *Store) AdminSession(cookieHash []byte) (*AdminSession, error) {
	return first(query(s, (*AdminSession).columns, `SELECT cookie_hash, name, by_key, expires_at FROM admin_sessions
		WHERE cookie_hash = ? AND expires_at > ?`, cookieHash, time.Now().UnixMilli()))
}

// AddAdminSession records a login.
func (s *Store) AddAdminSession(a AdminSession) error {
	return s.exec(`INSERT INTO admin_sessions (cookie_hash, name, by_key, expires_at) VALUES (?, ?, ?, ?)`, a.columns()...)
}

// DeleteAdminSession ends a session.
func (s *Store) DeleteAdminSession(cookieHash []byte) error {
	return s.exec(`DELETE FROM admin_sessions WHERE cookie_hash = ?`, cookieHash)
}
