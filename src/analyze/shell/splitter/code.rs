//! The stages of Python or JavaScript.

use crate::analyze::shell::arguments::Word;
use crate::analyze::shell::code::{self, Use};
use crate::analyze::shell::files::{Change, Files, Operation, Usage};
use crate::analyze::shell::flow::Flow;
use crate::analyze::shell::usual_in;
use crate::catalog::programs::Function;
use crate::read::shell::Command;

use super::{Place, Splitter, Stdin};

impl Splitter<'_> {
    pub(super) fn code(&mut self, source: &str, outer: Place) {
        self.script.code.push(source.to_owned());
        let shell = usual_in(&self.environment.directory);
        self.environment.take_literally();
        for (found, is_conditional) in code::uses(source) {
            if !self.spend(0, 1) {
                return;
            }
            let flow =
                if is_conditional { outer.flow.conditional() } else { outer.flow.unchecked() };
            // Any error before it ends the program.
            let flow = Flow { follows_stop: true, is_early: false, ..flow };
            let place = Place { flow, is_from_code: true, stops_on_error: false, ..outer };
            match found {
                Use::Line(line) => self.apart(|splitter| {
                    splitter.environment.is_expanded_outside |= !line.is_exact;
                    splitter.environment.is_directory_unknown |= !line.is_exact;
                    splitter.source(&line.text, shell, place);
                }),
                Use::Words(words) => {
                    let mut command = Command::default();
                    words.iter().for_each(|it| command.push(it.text.clone(), it.expansions()));
                    self.command(command, Stdin::default(), self.script.stages.len(), place);
                }
                Use::Request(request) => {
                    let mut stage = self.stage(place, self.script.stages.len());
                    request.note(Files { stage: &mut stage, environment: &self.environment });
                    self.push(stage);
                }
                Use::File(Function::Enters, path, _) => {
                    self.environment.enter(path.word());
                    self.environment.is_directory_unknown |= is_conditional;
                }
                Use::File(does, path, target) => {
                    let mut stage = self.stage(place, self.script.stages.len());
                    let mut files = Files { stage: &mut stage, environment: &self.environment };
                    note_function(
                        &mut files,
                        does,
                        path.word(),
                        target.as_ref().map(|it| it.word()),
                    );
                    stage.line.clone_from(&path.text);
                    self.push(stage);
                }
            }
        }
    }
}

fn note_function(files: &mut Files, does: Function, path: Word, target: Option<Word>) {
    let source = Some(files.environment.path(path));
    let mut copy = |operation| {
        let change =
            Change { operation, contents: None, source: source.clone(), may_keep_old: false };
        target.into_iter().for_each(|target| files.add(target, Usage::Change(change.clone())));
    };
    let usage = match does {
        Function::Writes => Usage::of(Operation::Write),
        Function::Appends => Usage::of(Operation::Append),
        Function::Deletes => Usage::of(Operation::Delete),
        Function::Copies => {
            copy(Operation::Copy);
            Usage::Read
        }
        Function::Moves => {
            copy(Operation::MoveTo);
            Usage::of(Operation::MoveFrom)
        }
        _ => Usage::Read,
    };
    files.add(path, usage);
}
