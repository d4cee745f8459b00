/* The names of losses and solvers, and the kinds of loss. */
#include <quern/model_spec.h>

const char *quern_loss_name(quern_loss loss)
{
    switch (loss) {
    case QUERN_LOSS_AUTO: return "auto";
    case QUERN_LOSS_SQUARED: return "squared";
    case QUERN_LOSS_ABSOLUTE: return "absolute";
    case QUERN_LOSS_KL: return "kl";
    case QUERN_LOSS_LOGISTIC: return "logistic";
    case QUERN_LOSS_HINGE: return "hinge";
    case QUERN_LOSS_SQUARED_HINGE: return "squared-hinge";
    case QUERN_LOSS_BPR: return "bpr";
    case QUERN_LOSS_CONFIDENCE: return "confidence";
    }
    return NULL;
}

const char *quern_solver_name(quern_solver solver)
{
    switch (solver) {
    case QUERN_SOLVER_AUTO: return "auto";
    case QUERN_SOLVER_SGD: return "sgd";
    case QUERN_SOLVER_ALS: return "als";
    }
    return NULL;
}

bool quern_loss_is_binary(quern_loss loss)
{
    return loss == QUERN_LOSS_LOGISTIC || loss == QUERN_LOSS_HINGE ||
           loss == QUERN_LOSS_SQUARED_HINGE;
}

bool quern_loss_ranks(quern_loss loss)
{
    return loss == QUERN_LOSS_BPR || loss == QUERN_LOSS_CONFIDENCE;
}
