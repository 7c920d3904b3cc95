;;; relay-mode.el --- Edit Relay text with Baton  -*- lexical-binding: t -*-

;; Package-Requires: ((emacs "28.1") (eglot "1.9"))

;;; Commentary:

;; A major mode for Relay text.  Eglot connects it to `baton lsp'.

;;; Code:

(require 'eglot)

(defvar relay-mode-syntax-table
  (let ((table (make-syntax-table)))
    ;; Block comments nest.
    (modify-syntax-entry ?/ ". 124b" table)
    (modify-syntax-entry ?* ". 23n" table)
    (modify-syntax-entry ?\n "> b" table)
    (dolist (letter '(?% ?@ ?.)) (modify-syntax-entry letter "_" table))
    table))

(defconst relay-font-lock-keywords
  `((,(regexp-opt '("def" "fn" "let" "if" "else" "match" "type" "extern" "free_var") 'symbols) . font-lock-keyword-face)
    ("%[[:alnum:]_./]+" . font-lock-variable-name-face)
    ("@[[:alnum:]_./]+" . font-lock-function-name-face)
    ("\\_<\\(Tensor\\|bool\\|\\(u?int\\|b?float\\)[0-9]*\\)\\_>" . font-lock-type-face)
    ("\\_<\\([[:lower:]][[:alnum:]_.]*\\)(" 1 font-lock-builtin-face)))

(defun relay-indent-line ()
  "Indent this line by two columns for each open bracket."
  (let ((depth (save-excursion
                 (back-to-indentation)
                 (- (car (syntax-ppss)) (if (looking-at "\\s)") 1 0)))))
    (indent-line-to (* 2 (max depth 0)))))

(defun relay-command (command)
  "Run the language server's COMMAND, such as \"baton.run\", on this buffer."
  (interactive
   (list (completing-read
          "Baton: " (append (eglot--server-capable :executeCommandProvider :commands) nil) nil t "baton.")))
  (eglot--signal-textDocument/didChange)
  (jsonrpc-async-request
   (eglot-current-server) :workspace/executeCommand
   (list :command command :arguments (vector (plist-get (eglot--TextDocumentIdentifier) :uri)))
   :timeout nil
   :error-fn (lambda (problem) (message "%s" (plist-get problem :message)))
   :success-fn (lambda (result)
                 (when (and (string-prefix-p "baton.show" command) (plist-get result :path))
                   (if (equal command "baton.showGraph")
                       (browse-url (plist-get result :uri))
                     (find-file-other-window (plist-get result :path)))))))

;;;###autoload
(define-derived-mode relay-mode prog-mode "Relay"
  "Major mode for Relay text."
  (setq-local comment-start "// "
              font-lock-defaults '(relay-font-lock-keywords)
              indent-line-function #'relay-indent-line
              indent-tabs-mode nil))

(define-key relay-mode-map (kbd "C-c C-c") #'relay-command)

;;;###autoload
(add-to-list 'auto-mode-alist '("\\.\\(relay\\|rly\\)\\'" . relay-mode))

(add-to-list 'eglot-server-programs
             '(relay-mode "baton" "lsp" :initializationOptions (:clientShowsResults t)))

(provide 'relay-mode)
;;; relay-mode.el ends here
