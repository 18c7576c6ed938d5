package compute

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/hubserver/internal/apierr"
	"github.com/sandhub/sandhub/hubserver/internal/fleet"
	"github.com/sandhub/sandhub/hubserver/internal/packages"
	"github.com/sandhub/sandhub/hubserver/internal/store"
	"github.com/sandhub/sandhub/internal/definition/identity"
)

const (
	maxNotebooks = 10_000 // of one owner
	maxEditors   = 1000
)

var validID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// A Notebook is what a caller gets who may use it.
type Notebook struct {
	ID string

	service *Service
	record  atomic.Pointer[store.Notebook]
	own     *slot

	life context.Context // until it is deleted
	end  context.CancelFunc

	mu      sync.Mutex
	clients []*Client // replaced, never changed
}

func (s *Service) newNotebook(record store.Notebook) *Notebook {
	n := &Notebook{ID: record.ID, service: s}
	n.own = &slot{service: s, notebook: n}
	n.life, n.end = context.WithCancel(s.ctx)
	n.record.Store(&record)
	return n
}

func (n *Notebook) admits(by Caller) bool {
	record := n.record.Load()
	return by.Root || by.Name == record.Owner || slices.Contains(record.Editors, by.Name)
}

func noNotebook(id string) error {
	return apierr.New(http.StatusNotFound, "There is no notebook %.128q that you may use.", id)
}

// Notebook finds a notebook. To a stranger, it does not exist.
func (s *Service) Notebook(by Caller, id string) (*Notebook, error) {
	if n := s.find(id); n != nil && n.admits(by) {
		return n, nil
	}
	return nil, noNotebook(id)
}

// Notebooks lists those that a caller may use.
func (s *Service) Notebooks(by Caller) []*Notebook {
	all := slices.DeleteFunc(s.all(), func(n *Notebook) bool { return !n.admits(by) })
	slices.SortFunc(all, func(a, b *Notebook) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// Use finds a notebook, or makes it with the defaults.
func (s *Service) Use(by Caller, id string) (*Notebook, error) {
	if n, err := s.Notebook(by, id); err == nil {
		return n, nil
	}
	return s.Put(by, id, api.NotebookSpec{})
}

// Put creates or changes a notebook. A kernel that runs is left as it is.
func (s *Service) Put(by Caller, id string, spec api.NotebookSpec) (*Notebook, error) {
	return s.edit(by, id, func(record *store.Notebook) error { return s.apply(by, spec, record) })
}

// edit gives change a record with no profile if the notebook is new.
func (s *Service) edit(by Caller, id string, change func(*store.Notebook) error) (*Notebook, error) {
	if len(id) > 128 || !validID.MatchString(id) {
		return nil, invalid("The notebook id %.128q is not up to 128 letters, digits, dots, dashes and underscores.", id)
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	n, before := s.find(id), store.Notebook{ID: id, Owner: by.Name}
	if n != nil && !n.admits(by) {
		return nil, noNotebook(id)
	} else if n != nil {
		before = *n.record.Load()
	} else if !by.Root && s.ownedBy(by.Name) >= maxNotebooks {
		return nil, apierr.New(http.StatusConflict, "You have %d notebooks, which is the most. Delete some.", maxNotebooks)
	}
	after := before
	if err := change(&after); err != nil {
		return nil, err
	} else if err := s.Store.CheckRoom(); err != nil {
		return nil, err
	} else if err := s.Store.PutNotebook(after); err != nil {
		return nil, err
	}
	if n == nil {
		n = s.newNotebook(after)
		s.mu.Lock()
		s.notebooks[id] = n
		s.mu.Unlock()
	}
	n.record.Store(&after)
	n.enforceChanges(before)
	if changes := describeChanges(before, after); changes != "" {
		s.Audit.Record(by.Actor, "put notebook", id, changes)
	}
	return n, nil
}

func (s *Service) ownedBy(user string) int {
	return len(slices.DeleteFunc(s.all(), func(n *Notebook) bool { return n.record.Load().Owner != user }))
}

func (s *Service) apply(by Caller, spec api.NotebookSpec, record *store.Notebook) (err error) {
	if err := applyAccess(by, spec, record); err != nil {
		return err
	}
	if spec.Packages != nil {
		if record.Packages, err = packages.Normalise(*spec.Packages); err != nil {
			return invalid("%v", err)
		}
	}
	if name := *cmp.Or(spec.Profile, &record.Profile); name == "" || name != record.Profile {
		p, err := s.choose(name, by.Standing)
		if err != nil {
			return err
		}
		record.Profile, record.Entitlement = p.Name, by.Standing
	} else if p := s.declared(name); spec.Profile != nil && p != nil && s.refusal(p, by.Standing) == nil {
		record.Entitlement = by.Standing
	}
	if spec.Workspace != nil && *spec.Workspace {
		record.Workspace = cmp.Or(record.Workspace, rand.Text())
	} else if spec.Workspace != nil {
		record.Workspace = ""
	}
	if p := s.declared(record.Profile); p != nil && p.Shared && (len(record.Packages) > 0 || record.Workspace != "") {
		return invalid("The profile %q has one interpreter for all, so it takes no packages and no workspace. Remove them, or choose another.", p.Name)
	}
	if spec.Metadata != nil {
		const year = 365 * 24 * 3600
		if seconds := spec.Metadata.IdleTimeout; seconds != 0 && seconds < 1 {
			return invalid("metadata.idle_timeout %g is less than a second. Write, for example, 300.", seconds)
		}
		record.IdleTimeout = min(spec.Metadata.IdleTimeout, year)
	}
	return nil
}

func applyAccess(by Caller, spec api.NotebookSpec, record *store.Notebook) error {
	owner, err := identity.User(*cmp.Or(spec.Owner, &record.Owner))
	if err != nil {
		return invalid("owner %v", err)
	}
	var editors []string
	for _, typed := range *cmp.Or(spec.Editors, &record.Editors) {
		name, err := identity.User(typed)
		if err != nil {
			return invalid("editors %v", err)
		}
		editors = append(editors, name)
	}
	slices.Sort(editors)
	switch editors = slices.Compact(editors); {
	case len(editors) > maxEditors:
		return invalid("editors has %d names. Write at most %d.", len(editors), maxEditors)
	case !by.Root && owner != record.Owner:
		return apierr.New(http.StatusForbidden, "Only the hub's own token can set a notebook's owner.")
	case !by.Root && by.Name != owner && !slices.Equal(editors, record.Editors):
		return apierr.New(http.StatusForbidden, "Only the owner, %s, can change a notebook's editors.", owner)
	}
	record.Owner, record.Editors = owner, editors
	return nil
}

func describeChanges(before, after store.Notebook) (text string) {
	for _, field := range [][3]string{
		{"profile", before.Profile, after.Profile},
		{"owner", before.Owner, after.Owner},
		{"editors", fmt.Sprint(before.Editors), fmt.Sprint(after.Editors)},
		{"packages", fmt.Sprint(before.Packages), fmt.Sprint(after.Packages)},
		{"workspace", fmt.Sprint(before.Workspace != ""), fmt.Sprint(after.Workspace != "")},
		{"idle_timeout", fmt.Sprint(before.IdleTimeout), fmt.Sprint(after.IdleTimeout)},
	} {
		if field[1] != field[2] {
			text += fmt.Sprintf("; %s from %.200s to %.200s", field[0], cmp.Or(field[1], "none"), field[2])
		}
	}
	return text[min(len(text), 2):]
}

func (n *Notebook) enforceChanges(before store.Notebook) {
	for _, c := range n.attached() {
		if !n.admits(c.by) {
			c.cancel()
		}
	}
	if k := n.own.live(); k != nil {
		k.limitIdle()
	}
	if before.Workspace != n.record.Load().Workspace {
		n.dropWorkspace(before.Workspace)
	}
}

// Delete deletes a notebook for its owner.
func (n *Notebook) Delete(by Caller) error {
	if owner := n.record.Load().Owner; !by.Root && by.Name != owner {
		return apierr.New(http.StatusForbidden, "Only the owner, %s, can delete a notebook. You can stop its kernel.", owner)
	}
	n.service.editing.Lock()
	defer n.service.editing.Unlock()
	err := n.delete()
	if err == nil {
		n.service.Audit.Record(by.Actor, "delete notebook", n.ID, "")
	}
	return err
}

// delete records the kernel's stop first, or a new notebook of that id could inherit it after a crash.
func (n *Notebook) delete() error {
	s := n.service
	if s.find(n.ID) != n {
		return nil
	}
	stop := func() { n.own.stop(fleet.NotebookDeleted, "Its notebook was deleted.") }
	stop()
	if err := s.Store.DeleteNotebook(n.ID); err != nil {
		return err
	}
	n.end()
	stop()
	s.mu.Lock()
	delete(s.notebooks, n.ID)
	s.mu.Unlock()
	n.dropWorkspace(n.record.Load().Workspace)
	return nil
}
